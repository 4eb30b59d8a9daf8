sonde_library(guard USES sonde_base sonde_target)

# A program of its own, so that nothing which is aimed at `sonde` ends it too.
add_executable(sonde_guard_program main.cpp)
target_link_libraries(sonde_guard_program PRIVATE sonde_guard)
target_link_options(sonde_guard_program PRIVATE LINKER:--disable-new-dtags)
set_target_properties(sonde_guard_program PROPERTIES
  OUTPUT_NAME ptrace-guard RUNTIME_OUTPUT_DIRECTORY ${SONDE_SUPPORT_DIR}
  INSTALL_RPATH "$ORIGIN/bundled" BUILD_WITH_INSTALL_RPATH ON)
