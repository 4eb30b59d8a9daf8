sonde_library(gdb USES sonde_target)
