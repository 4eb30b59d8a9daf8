sonde_library(hangs USES sonde_inferior)
