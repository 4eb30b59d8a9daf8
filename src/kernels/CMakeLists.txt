sonde_library(kernels USES sonde_expr sonde_model sonde_target)
