# Each fuzz_NAME.c is a libFuzzer program, with seeds in seeds/NAME. `make fuzz` builds them.

# Instrumented code is slow to compile, so they link only the parsers and what those need.
set(src "${PROJECT_SOURCE_DIR}/src")
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS "${src}/base/*.c" "${src}/protocol/*.c" "${src}/store/*.c"
     "${src}/parquet/*.c" "${src}/sql/*.c" "${src}/catalog/unity/reply.c"
     "${src}/command/load/csv_records.c" "${src}/command/load/json_records.c"
     "${src}/command/load/text_input.c" "${src}/command/load/type_guess.c")
add_library(fuzz_parsers STATIC ${parsers})
target_link_libraries(fuzz_parsers PUBLIC silt_options silt_dependencies)
target_include_directories(fuzz_parsers PUBLIC "${src}")
set_target_properties(fuzz_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
    cmake_path(GET source STEM name)
    add_executable(${name} "${source}" fuzz.c)
    target_link_libraries(${name} PRIVATE fuzz_parsers)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
