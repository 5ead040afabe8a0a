# Builds for 64-bit Arm with Debian's cross compiler. CLRLENS_ARM64_ROOT is a folder with the libraries' packages
# unpacked in it; `scripts/build arm64` makes one.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

set(CLRLENS_ARM64_ROOT $ENV{CLRLENS_ARM64_ROOT} CACHE PATH "Where the libraries for arm64 are")
set(arm64_usr ${CLRLENS_ARM64_ROOT}/usr)
set(arm64_lib ${arm64_usr}/lib/aarch64-linux-gnu)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${arm64_usr}/include ${arm64_usr}/include/aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -L${arm64_lib})
set(CMAKE_LIBRARY_PATH ${arm64_lib})
set(ENV{PKG_CONFIG_LIBDIR} ${arm64_lib}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CLRLENS_ARM64_ROOT})

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=${arm64_lib})
