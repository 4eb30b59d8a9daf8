find_package(OpenSSL REQUIRED)
sonde_library(base USES fmt::fmt OpenSSL::Crypto Threads::Threads)
