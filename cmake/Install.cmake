# What is installed finds its libraries relative to itself, so the prefix can be moved.
include(GNUInstallDirs)
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
set_target_properties(silt PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(libsilt PROPERTIES INSTALL_RPATH "$ORIGIN/silt")

if(SKBUILD) # a wheel cannot hold symbolic links
    set_property(TARGET libsilt PROPERTY SOVERSION)
endif()
install(TARGETS silt libsilt)
install(FILES include/silt.h TYPE INCLUDE)
configure_file(cmake/silt.pc.in silt.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/silt.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
# In a folder of its own, where it cannot take the place of another DuckDB.
install(FILES "${SILT_DUCKDB}/libduckdb.so" "${SILT_DUCKDB}/LICENSE"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/silt")
