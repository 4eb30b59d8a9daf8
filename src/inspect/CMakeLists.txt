sonde_library(inspect USES sonde_expr sonde_inferior sonde_values)
