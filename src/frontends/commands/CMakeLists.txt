sonde_library(commands USES sonde_config sonde_session)
