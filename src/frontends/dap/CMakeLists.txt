sonde_library(dap USES sonde_commands sonde_config sonde_session)
