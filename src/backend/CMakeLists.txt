sonde_library(backend USES sonde_model sonde_target)
