sonde_library(stack USES sonde_cpython sonde_model sonde_target)
