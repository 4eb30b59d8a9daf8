sonde_library(commands USES sonde_base $<TARGET_NAME_IF_EXISTS:sonde_session>)
