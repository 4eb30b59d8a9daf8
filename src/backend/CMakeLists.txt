sonde_library(backend USES sonde_guard sonde_model sonde_target)
