# shellcheck shell=bash
# Sourced by the other scripts, which then run in the checkout's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
source scripts/packages.sh

export CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# configure NAME COMPILER CMAKE_ARGUMENT...: sets $build to the directory NAME, in the checkout or
# in $WARREN_BUILD_ROOT. A directory that exists keeps its compiler and its generator.
configure() {
  build=${WARREN_BUILD_ROOT:-$PWD}/$1
  local c_compiler=${2/clang++/clang}
  CC=${c_compiler/g++/gcc} CXX=$2 cmake -S . -B "$build" --log-level=WARNING "${@:3}"
}
