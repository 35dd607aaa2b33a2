# What a published wheel needs beyond the libraries that auditwheel finds by itself. SILT_BUNDLE is the
# prefix of those libraries; scripts/build-wheel sets it.
pkg_check_modules(bundled REQUIRED IMPORTED_TARGET libcurl libcrypto)
file(CONFIGURE OUTPUT network.c CONTENT "")
add_library(silt_network MODULE "${PROJECT_BINARY_DIR}/network.c")
target_link_options(silt_network PRIVATE LINKER:--no-as-needed)
target_link_libraries(silt_network PRIVATE PkgConfig::bundled)
set_source_files_properties(src/store/remote/library.c PROPERTIES COMPILE_DEFINITIONS SILT_BUNDLED)
# An old libgcc_s lacks the division of 128-bit integers that the optimiser calls.
target_link_libraries(libsilt PRIVATE gcc)

install(TARGETS silt_network DESTINATION "${CMAKE_INSTALL_LIBDIR}/silt")
install(FILES "${SILT_BUNDLE}/ssl/cacert.pem" DESTINATION "${CMAKE_INSTALL_LIBDIR}/silt")
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    \"${PROJECT_SOURCE_DIR}/scripts/gather-licences\" \"${SKBUILD_METADATA_DIR}/licenses/bundled\")")
