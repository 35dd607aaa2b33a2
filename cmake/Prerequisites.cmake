# Names every missing program at once. Someone who installs with pip has no checkout to look in, and
# CMake's own message speaks of its variables.
set(missing "")

# `chosen` is a command that the user or pip has named, or is empty.
function(look_for what chosen)
    separate_arguments(chosen UNIX_COMMAND "${chosen}")
    set(names ${ARGN})
    if(chosen)
        list(GET chosen 0 names)
    endif()
    find_program(found NAMES ${names} NO_CACHE NO_CMAKE_SYSTEM_PATH)
    if(NOT found)
        list(JOIN names " or " names)
        set(missing "${missing}\n   ${what} (${names})" PARENT_SCOPE)
    endif()
endfunction()

if(NOT CMAKE_C_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE)
    look_for("a C compiler" "$ENV{CC}" cc gcc clang)
endif()
if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE)
    look_for("a C++ compiler" "$ENV{CXX}" c++ g++ clang++)
endif()
if(NOT PKG_CONFIG_EXECUTABLE)
    look_for("pkg-config" "$ENV{PKG_CONFIG}" pkg-config pkgconf)
endif()

if(missing)
    file(READ "${CMAKE_CURRENT_LIST_DIR}/../scripts/install-packages" script)
    string(REGEX MATCH "\\[build\\]=\"([^\"]+)" packages "${script}")
    string(REGEX REPLACE "(:[^ \n]+)?[ \n]+" " " packages "${CMAKE_MATCH_1} ")
    message(FATAL_ERROR " silt is built from source here, and this machine lacks:${missing}\n"
                        " Install a wheel of silt-delta, which needs no compiler. Or, on Debian and Ubuntu:\n"
                        "   sudo apt-get install ${packages}")
endif()
