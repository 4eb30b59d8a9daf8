sonde_library(cc USES sonde_base)
add_dependencies(sonde_cc sonde_cpu_runtime)
