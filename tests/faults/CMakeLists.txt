# A library that tests preload, to make file system calls fail. It comes before a sanitizer's own
# interceptors, so it is not instrumented.
add_library(fault_shim MODULE shim.c)
target_link_libraries(fault_shim PRIVATE silt_options ${CMAKE_DL_LIBS})
target_compile_options(fault_shim PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
if(NOT SILT_SANITIZE)
    target_compile_definitions(fault_shim PRIVATE FAULTS_IN_MEMORY)
endif()
set_target_properties(fault_shim PROPERTIES C_VISIBILITY_PRESET default)

cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL cmake_language EVAL CODE
               "if(TARGET unit_tests)\n add_dependencies(unit_tests fault_shim)\n endif()")
