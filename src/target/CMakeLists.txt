pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
sonde_library(target USES sonde_base PkgConfig::LIBDW ${CMAKE_DL_LIBS})
