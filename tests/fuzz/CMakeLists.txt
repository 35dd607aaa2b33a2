# Each fuzz_NAME.c is a libFuzzer program, with seeds in seeds/NAME. `make fuzz` builds them.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
    cmake_path(GET source STEM name)
    add_executable(${name} "${source}" fuzz.c)
    target_link_libraries(${name} PRIVATE silt_internal)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
