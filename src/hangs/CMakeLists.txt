sonde_library(hangs USES sonde_inferior sonde_values)
