pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
find_package(nlohmann_json REQUIRED)

sonde_library(cli USES sonde_build sonde_cc sonde_commands sonde_config sonde_dap sonde_join sonde_supervisor
  sonde_mcp PkgConfig::libedit nlohmann_json::nlohmann_json)
set_property(SOURCE subcommands.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  SONDE_VERSION="${PROJECT_VERSION}")

add_executable(sonde main.cpp)
target_link_libraries(sonde PRIVATE sonde_cli)
