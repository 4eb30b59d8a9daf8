sonde_library(kernels USES sonde_model sonde_target)
