sonde_library(inspect USES sonde_inferior sonde_values)
