cmake_minimum_required(VERSION 3.21)
project(clrlens VERSION 0.1.0 LANGUAGES C)

option(CLRLENS_STATIC "Link one static file" OFF)
option(CLRLENS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CLRLENS_TESTS "Build the unit tests" OFF)
option(CLRLENS_FUZZ "Build the fuzzers (needs clang)" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_DEBUG "-g")
include_directories(src)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CLRLENS_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla -Wundef
                    -Wwrite-strings -Wno-missing-field-initializers -Wno-format-nonliteral -fstack-protector-strong)

if(CLRLENS_STATIC)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
    add_compile_options(-ffunction-sections -fdata-sections)
    set(static_link -static -s -Wl,--gc-sections) # not for the unit tests, since cmocka is only a shared library
endif()
if(CLRLENS_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
if(CLRLENS_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core)
pkg_check_modules(evdns REQUIRED IMPORTED_TARGET libevent_extra)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET libssl libcrypto)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
if(CLRLENS_STATIC)
    # The C library comes first, or libbsd's older arc4random and getentropy would serve libevent and OpenSSL.
    target_link_libraries(PkgConfig::libedit INTERFACE c ${libedit_STATIC_LIBRARIES})
endif()

# A layer is a folder under src/. scripts/check-layers holds the includes to the same order.
function(layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
    set(layers ${layers} ${name} PARENT_SCOPE)
endfunction()

layer(base PkgConfig::minizip PkgConfig::zlib PkgConfig::xxhash PkgConfig::libevent m)
layer(model base)
layer(formats model)
layer(decode model)
layer(render model)
layer(analysis decode PkgConfig::sqlite)
layer(net PkgConfig::evdns base PkgConfig::openssl)
layer(target base)
layer(capture formats decode target supc++) # for its demangler
layer(inspect formats target pthread)
layer(sos inspect)
layer(jobs net inspect formats capture analysis render)
layer(monitor jobs)
layer(fleet jobs)
layer(cli sos PkgConfig::libedit jobs monitor fleet)

# The helper that runs a runtime's data access library is a program without a C library, and clrlens carries it inside.
add_library(dac_helper MODULE src/inspect/dac/main.c)
set_target_properties(dac_helper PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror;-fno-stack-protector;-U_FORTIFY_SOURCE;-U_FILE_OFFSET_BITS"
                                            LINK_OPTIONS "-nostdlib;-s;-Wl,-e,_start;-Wl,-z,noexecstack")
set(helper_image ${CMAKE_BINARY_DIR}/libdac_helper.so)
set_source_files_properties(src/inspect/dac/helper.c PROPERTIES OBJECT_DEPENDS ${helper_image}
                                                                COMPILE_DEFINITIONS HELPER_IMAGE="${helper_image}")
add_dependencies(inspect dac_helper)
include(cmake/embed.cmake)
embed(render viewer_files lib/*.js lib/*.css viewer/*.js viewer/*.css)
embed(fleet hub_files hub/*.js hub/*.css hub/*.html hub/*.svg)

add_executable(clrlens src/cli/main.c)
# Whole, so that a name which two layers define is an error, where the linker would silently take the first.
target_link_libraries(clrlens PRIVATE -Wl,--whole-archive ${layers} -Wl,--no-whole-archive)
target_link_options(clrlens PRIVATE ${static_link})

# A link named dotnet-X acts as `clrlens X`.
set(tools trace counters stack gcdump dump monitor)
foreach(tool ${tools})
    add_custom_command(TARGET clrlens POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink clrlens dotnet-${tool})
endforeach()

include(cmake/install.cmake)
enable_testing()
add_subdirectory(tests)
