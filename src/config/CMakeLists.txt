sonde_library(config USES sonde_base)
