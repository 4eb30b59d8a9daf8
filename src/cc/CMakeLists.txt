find_package(OpenSSL REQUIRED)
sonde_library(cc USES sonde_base OpenSSL::Crypto)
add_dependencies(sonde_cc sonde_cpu_runtime)
