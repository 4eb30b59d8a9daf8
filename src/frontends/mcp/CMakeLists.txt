find_package(ZLIB REQUIRED)
sonde_library(mcp USES sonde_commands sonde_config sonde_session ZLIB::ZLIB)
set_property(SOURCE server.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  SONDE_VERSION="${PROJECT_VERSION}")
