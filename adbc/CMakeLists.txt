# The ADBC driver is a front end, but lives in libsilt so that there is one library to load.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(silt_adbc OBJECT ${sources} ../frontend/rows.c ../frontend/text_rows.c)
target_include_directories(silt_adbc PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(silt_adbc PUBLIC silt_options nanoarrow)
target_link_libraries(libsilt PRIVATE silt_adbc)

# A manifest holds an absolute path, which is not known until then. A wheel's is `python -m silt.adbc`.
if(NOT SKBUILD)
    install(CODE "
        set(version \"${PROJECT_VERSION}\")
        set(library \"${CMAKE_INSTALL_LIBDIR}/$<TARGET_SONAME_FILE_NAME:libsilt>\")
        get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
        cmake_path(ABSOLUTE_PATH library BASE_DIRECTORY \"\${prefix}\")
        configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/silt.toml.in\" \"${CMAKE_CURRENT_BINARY_DIR}/silt.toml\" @ONLY)")
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/silt.toml" DESTINATION etc/adbc/drivers)
endif()
