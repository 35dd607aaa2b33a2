# The Python package. In a build folder it is importable from python/; in a wheel it is installed.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND AND SKBUILD)
    message(FATAL_ERROR "The wheel needs Python's C headers (python3-dev)")
elseif(NOT Python_FOUND)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(python_native MODULE ${sources})
target_compile_definitions(python_native PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(python_native PRIVATE silt_frontend nanoarrow Python::Module)
set_target_properties(python_native PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY silt INSTALL_RPATH "$ORIGIN/lib")

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" silt/*.py)
foreach(module IN LISTS modules)
    cmake_path(GET module PARENT_PATH package)
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${package}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${module}" "${CMAKE_CURRENT_BINARY_DIR}/${module}"
         SYMBOLIC)
endforeach()
# So that SQLAlchemy finds the dialect in a build folder too.
file(CONFIGURE OUTPUT silt_build-0.dist-info/METADATA CONTENT "Name: silt-build\nVersion: 0\n")
file(CONFIGURE OUTPUT silt_build-0.dist-info/entry_points.txt
     CONTENT "[sqlalchemy.dialects]\nsilt = silt.sqlalchemy:Dialect\n")

if(SKBUILD)
    install(TARGETS python_native DESTINATION .)
    install(PROGRAMS launcher.py DESTINATION "${SKBUILD_SCRIPTS_DIR}" RENAME silt)
endif()
