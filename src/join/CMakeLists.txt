find_package(OpenSSL REQUIRED)
find_package(cereal REQUIRED)
sonde_library(join USES sonde_session sonde_supervisor cereal::cereal OpenSSL::SSL)
set_property(SOURCE protocol.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  SONDE_VERSION="${PROJECT_VERSION}")
