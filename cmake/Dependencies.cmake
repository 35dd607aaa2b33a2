# Defines the target silt_dependencies. scripts/fetch-library puts a pinned DuckDB and nanoarrow into
# SILT_DEPS, and yyjson and CRoaring too unless the system's fit.
set(SILT_DEPS "${PROJECT_SOURCE_DIR}/.deps")
if(DEFINED ENV{SILT_DEPS})
    set(SILT_DEPS "$ENV{SILT_DEPS}")
endif()
option(SILT_SYSTEM_LIBRARIES "Use the system's yyjson and CRoaring where they fit" ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED) # part of the C library, but for macOS
pkg_check_modules(plumbing REQUIRED IMPORTED_TARGET expat zlib libzstd snappy liblz4 libbrotlidec
                  libbrotlienc libxxhash)
# Loaded at first use instead of linked, since they would slow every start.
pkg_check_modules(network REQUIRED libcurl libcrypto)

add_library(silt_dependencies INTERFACE)
target_link_libraries(silt_dependencies INTERFACE PkgConfig::plumbing Threads::Threads Iconv::Iconv m
                      ${CMAKE_DL_LIBS})
target_include_directories(silt_dependencies SYSTEM INTERFACE ${network_INCLUDE_DIRS})

function(fetch_library name)
    execute_process(
        COMMAND ${CMAKE_COMMAND} -E env "SILT_DEPS=${SILT_DEPS}"
                "${PROJECT_SOURCE_DIR}/scripts/fetch-library" ${name}
        COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(add_fetched_library name)
    fetch_library(${name})
    add_library(${name} STATIC "${SILT_DEPS}/${name}/${name}.c")
    target_compile_options(${name} PRIVATE -w)
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# A library that is a single C file when it is fetched.
function(use_c_library name least_version)
    if(SILT_SYSTEM_LIBRARIES)
        pkg_check_modules(system_${name} QUIET IMPORTED_TARGET "${name}>=${least_version}")
    endif()
    if(SILT_SYSTEM_LIBRARIES AND system_${name}_FOUND)
        target_link_libraries(silt_dependencies INTERFACE PkgConfig::system_${name})
        return()
    endif()
    add_fetched_library(${name})
    target_include_directories(silt_dependencies SYSTEM INTERFACE "${SILT_DEPS}/${name}")
    target_link_libraries(silt_dependencies INTERFACE ${name})
endfunction()

use_c_library(yyjson 0.10)
use_c_library(roaring 4.1)

# Only the front ends link it.
add_fetched_library(nanoarrow)
target_include_directories(nanoarrow SYSTEM INTERFACE "${SILT_DEPS}/nanoarrow")

fetch_library(duckdb)
set(SILT_DUCKDB "${SILT_DEPS}/duckdb")
target_include_directories(silt_dependencies SYSTEM INTERFACE "${SILT_DUCKDB}")
target_link_libraries(silt_dependencies INTERFACE "${SILT_DUCKDB}/libduckdb.so")
