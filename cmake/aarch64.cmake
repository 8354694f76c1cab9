# Cross-compiles for ARM64 on Debian or Ubuntu, and runs the results under qemu-user.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# warren's two libraries need only headers, so the host's packages serve. The programs that link
# more than that configure, but do not build.
set(warren_host_libraries /usr/lib/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu)
list(APPEND CMAKE_PREFIX_PATH ${warren_host_libraries}/cmake ${warren_host_libraries})
