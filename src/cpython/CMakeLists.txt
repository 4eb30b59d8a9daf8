sonde_library(cpython USES sonde_target)
