sonde_library(device USES sonde_breakpoints)
