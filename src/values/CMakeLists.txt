sonde_library(values USES sonde_cpython sonde_target)
