pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
sonde_library(target USES sonde_base PkgConfig::CAPSTONE PkgConfig::LIBDW ${CMAKE_DL_LIBS})
