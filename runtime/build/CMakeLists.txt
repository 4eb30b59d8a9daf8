add_library(sonde_build_view SHARED view.cpp exec.cpp access.cpp)
target_link_libraries(sonde_build_view PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(sonde_build_view PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(sonde_build_view PRIVATE -O2 -fvisibility=hidden -fno-exceptions -fno-rtti)
# Every process of a build loads it, so it brings no libstdc++.
target_link_options(sonde_build_view PRIVATE
  -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--exclude-libs,ALL -Wl,-z,defs)
set_target_properties(sonde_build_view PROPERTIES
  OUTPUT_NAME sonde-build LIBRARY_OUTPUT_DIRECTORY ${SONDE_SUPPORT_DIR})
