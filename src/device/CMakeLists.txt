sonde_library(device USES sonde_gdb sonde_target)
