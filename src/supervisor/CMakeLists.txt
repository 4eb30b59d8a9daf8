sonde_library(supervisor USES sonde_base sonde_target)
