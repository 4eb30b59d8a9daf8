sonde_library(model USES sonde_base)
