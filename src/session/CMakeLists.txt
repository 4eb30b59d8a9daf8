sonde_library(session USES sonde_control)
