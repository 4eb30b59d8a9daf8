sonde_library(breakpoints USES sonde_inspect)
