# shellcheck shell=bash
# The Debian and Ubuntu packages that each script needs.

# Debian 12's default Boost is older than 1.81.
if grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
  boost=libboost1.81-dev
else
  boost=libboost-dev
fi

build_packages=(g++ cmake ninja-build "$boost" libcli11-dev libconcurrentqueue-dev libfmt-dev
  libncurses-dev libspdlog-dev libssl-dev libtomlplusplus-dev libxxhash-dev nlohmann-json3-dev
  pybind11-dev python3-dev)
test_packages=(dpkg-dev file git groff-base pkg-config python3 libbenchmark-dev libfaketime
  libgmock-dev libgtest-dev librapidcheck-dev libzydis-dev python3-numpy python3-pytest relacy-dev
  default-jdk-headless librabbitmq-client-java librabbitmq-dev openssl python3-celery python3-pika)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-19 clang-format-19 clang-tidy-19 flake8 libclang-rt-19-dev mypy shellcheck)
# The tests that need one of these skip without it.
optional_packages=(chromium fish iproute2 zsh)
arm64_packages=(g++-aarch64-linux-gnu googletest qemu-user)

# install_packages build|test|sanitizer|lint|optional|arm64: installs what is missing, saying so.
install_packages() {
  local wanted=("${build_packages[@]}") missing=() package
  case $1 in
    test) wanted+=("${test_packages[@]}") ;;
    sanitizer) wanted+=("${test_packages[@]}" "${sanitizer_packages[@]}") ;;
    lint) wanted+=("${test_packages[@]}" "${lint_packages[@]}") ;;
    optional) wanted+=("${optional_packages[@]}") ;;
    arm64) wanted+=("${test_packages[@]}" "${arm64_packages[@]}") ;;
  esac

  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. It needs its equivalents of: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi

  echo "Installing missing packages: ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    apt=(sudo "${apt[@]}")
  fi
  # One unreachable source fails the update, though the others may have every package.
  "${apt[@]}" update || true
  if ! "${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}" >/dev/null; then
    echo "That failed. As root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
}
