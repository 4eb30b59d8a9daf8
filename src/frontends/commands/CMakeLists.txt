sonde_library(commands USES sonde_base sonde_session)
