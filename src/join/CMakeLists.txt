find_package(OpenSSL REQUIRED)
sonde_library(join USES sonde_session OpenSSL::SSL)
set_property(SOURCE protocol.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  SONDE_VERSION="${PROJECT_VERSION}")
