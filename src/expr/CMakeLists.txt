sonde_library(expr USES sonde_cpython sonde_values sonde_target)
