# The agent again, with the launch recorder. Only a GPU's session loads this one, so that no other
# program finds a driver's functions in it.
file(READ ../agent/exports.map exports)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../agent/exports.map)
string(REPLACE "local:" "dlsym; cu[A-Z]*; hip[A-Z]*; __hipRegisterFunction;\n    _Z24hipExtModuleLaunchKernel*; hiprtcC*; nvrtcC*;\n  local:" exports "${exports}")
file(CONFIGURE OUTPUT exports.map CONTENT "${exports}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sonde_agent_gpu SHARED ${sources} $<TARGET_OBJECTS:sonde_agent>)
target_include_directories(sonde_agent_gpu PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_options(sonde_agent_gpu PRIVATE $<TARGET_PROPERTY:sonde_agent,COMPILE_OPTIONS>)
get_target_property(link_options sonde_agent LINK_OPTIONS)
list(FILTER link_options EXCLUDE REGEX version-script)
target_link_options(sonde_agent_gpu PRIVATE ${link_options} -Wl,-Bsymbolic-functions
  -Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
target_link_libraries(sonde_agent_gpu PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(sonde_agent_gpu PROPERTIES
  OUTPUT_NAME sonde-agent-gpu LIBRARY_OUTPUT_DIRECTORY ${SONDE_SUPPORT_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
add_dependencies(sonde_session sonde_agent_gpu)
