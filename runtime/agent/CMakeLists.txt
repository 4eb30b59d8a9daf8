file(READ python/helper.py helper_source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/helper.py)
file(CONFIGURE OUTPUT helper_source.inc CONTENT "R\"python(@helper_source@)python\"\n" @ONLY)

file(GLOB parts CONFIGURE_DEPENDS python/parts/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
foreach(part ${parts})
  get_filename_component(part_name ${part} NAME_WE)
  file(READ ${part} part_source)
  string(APPEND part_sources "Part{\"${part_name}\", R\"python(${part_source})python\"},\n")
endforeach()
file(CONFIGURE OUTPUT part_sources.inc CONTENT "@part_sources@" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/agent/arch/")
file(GLOB arch_sources CONFIGURE_DEPENDS arch/${CMAKE_SYSTEM_PROCESSOR}/*.cpp arch/${CMAKE_SYSTEM_PROCESSOR}/*.S)
add_library(sonde_agent SHARED ${sources} ${arch_sources})
target_include_directories(sonde_agent PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(sonde_agent PRIVATE
  -O2 -U_FORTIFY_SOURCE -fvisibility=hidden -ftls-model=initial-exec -ffunction-sections
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti>)
# The agent must not choose a libstdc++ for the program, nor lend it any symbol by accident.
target_link_options(sonde_agent PRIVATE
  -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,-z,now -Wl,-z,defs
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(sonde_agent PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(sonde_agent PROPERTIES
  OUTPUT_NAME sonde-agent LIBRARY_OUTPUT_DIRECTORY ${SONDE_SUPPORT_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
