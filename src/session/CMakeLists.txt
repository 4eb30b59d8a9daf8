pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
sonde_library(session USES sonde_device sonde_gdb sonde_values sonde_cpython sonde_target PkgConfig::CAPSTONE)
add_dependencies(sonde_session sonde_agent)
