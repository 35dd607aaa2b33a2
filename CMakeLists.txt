cmake_minimum_required(VERSION 3.22)

file(STRINGS include/silt.h version_line REGEX "#define SILT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
include(cmake/Prerequisites.cmake)
project(silt VERSION ${version} DESCRIPTION "A Delta Lake engine" LANGUAGES C CXX)

set(SILT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as thread; ON is address,undefined")
option(SILT_UNIFIED_ADAPTER "Compile the C++ adapter as one file" ON)
option(SILT_WERROR "Treat compiler warnings as errors" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Assertions stay on: stopping is better than committing from a broken state.
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(SILT_SANITIZE STREQUAL "ON")
    set(SILT_SANITIZE address,undefined)
endif()
if(SILT_SANITIZE)
    add_compile_options(-fsanitize=${SILT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SILT_SANITIZE})
endif()

include(cmake/Dependencies.cmake)

# How all of our own code is compiled.
add_library(silt_options INTERFACE)
target_compile_definitions(silt_options INTERFACE _GNU_SOURCE)
target_compile_options(silt_options INTERFACE -Wall -Wextra $<$<BOOL:${SILT_WERROR}>:-Werror>)
target_include_directories(silt_options INTERFACE include)

# Most of a C++ file's time goes into DuckDB's headers. Clang's analyzer looks into the files that
# one of this name includes.
file(GLOB adapter_sources CONFIGURE_DEPENDS src/engine/adapter/*.cpp)
if(SILT_UNIFIED_ADAPTER)
    list(TRANSFORM adapter_sources REPLACE ".+" "#include \"\\0\" // NOLINT(bugprone-suspicious-include)\n")
    string(JOIN "" includes ${adapter_sources})
    set(adapter_sources "${PROJECT_BINARY_DIR}/UnifiedSource.cpp")
    file(CONFIGURE OUTPUT "${adapter_sources}" CONTENT "${includes}")
endif()
# The adapter must see DuckDB's classes as its release build laid them out.
set_source_files_properties(${adapter_sources} PROPERTIES COMPILE_DEFINITIONS NDEBUG)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
add_library(silt_objects OBJECT ${adapter_sources} ${library_sources})
target_include_directories(silt_objects PUBLIC src)
target_link_libraries(silt_objects PUBLIC silt_options silt_dependencies)

add_library(libsilt SHARED)
target_link_libraries(libsilt PRIVATE silt_objects)
target_link_options(libsilt PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
if(NOT SILT_SANITIZE) # a sanitizer's runtime comes with the program
    target_link_options(libsilt PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(libsilt PROPERTIES OUTPUT_NAME silt SOVERSION 0)

# The library with its internals showing, for unit tests and fuzzers.
add_library(silt_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:silt_objects>)
target_link_libraries(silt_internal PUBLIC silt_options silt_dependencies)
target_include_directories(silt_internal PUBLIC src)

# What the program and the Python package share, above the public interface.
file(GLOB frontend_sources CONFIGURE_DEPENDS frontend/*.c)
add_library(silt_frontend STATIC ${frontend_sources})
target_include_directories(silt_frontend PUBLIC .)
target_link_libraries(silt_frontend PUBLIC silt_options libsilt Threads::Threads m)

pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(silt ${cli_sources})
target_link_libraries(silt PRIVATE silt_frontend PkgConfig::libedit)

add_executable(example EXCLUDE_FROM_ALL examples/append.c)
target_link_libraries(example PRIVATE silt_options libsilt)
add_library(example_adbc OBJECT EXCLUDE_FROM_ALL examples/adbc.c) # it links a driver manager
target_link_libraries(example_adbc PRIVATE silt_options nanoarrow)

add_subdirectory(adbc)
add_subdirectory(python)
include(cmake/Install.cmake)
if(SILT_BUNDLE)
    include(cmake/Bundle.cmake)
endif()

# A folder under tests/ that has a CMakeLists.txt builds on request only.
file(GLOB test_lists CONFIGURE_DEPENDS tests/*/CMakeLists.txt)
foreach(list IN LISTS test_lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}" EXCLUDE_FROM_ALL)
endforeach()
