pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
sonde_library(target USES sonde_base PkgConfig::CAPSTONE PkgConfig::LIBDW ${CMAKE_DL_LIBS})

# The names of system calls come from the kernel's header.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dM -E -x c++ -include sys/syscall.h /dev/null
  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9]+" calls "${macros}")
list(TRANSFORM calls REPLACE "__NR_(.+) (.+)" "{\"\\1\", \\2},\n")
list(SORT calls)
list(JOIN calls "" calls)
file(CONFIGURE OUTPUT system_call_names.inc CONTENT "${calls}")
target_include_directories(sonde_target PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
