find_program(PYTHON python3 REQUIRED)
set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(OUTPUT ${share}/man/man1/sonde.1
  COMMAND ${PYTHON} ${CMAKE_CURRENT_LIST_DIR}/reference.py $<TARGET_FILE:sonde> ${share}
  DEPENDS sonde ${CMAKE_CURRENT_LIST_DIR}/reference.py
  COMMENT "Writing the man page and the shell completions")
add_custom_target(sonde_reference ALL DEPENDS ${share}/man/man1/sonde.1)

file(GLOB lesson CONFIGURE_DEPENDS LIST_DIRECTORIES false ${PROJECT_SOURCE_DIR}/tutorial/*)
file(REMOVE_RECURSE ${SONDE_SUPPORT_DIR}/tutorial)
foreach(file ${lesson} ${PROJECT_SOURCE_DIR}/docs/tutorial.md)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${SONDE_SUPPORT_DIR}/tutorial/${name} COPYONLY)
endforeach()

# The conformance checks ship as source, for `sonde doctor --gpu`.
file(GLOB_RECURSE checks CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/runtime
  ${PROJECT_SOURCE_DIR}/runtime/conformance/*.py ${PROJECT_SOURCE_DIR}/runtime/conformance/*.cu)
foreach(file ${checks})
  configure_file(${PROJECT_SOURCE_DIR}/runtime/${file} ${SONDE_SUPPORT_DIR}/${file} COPYONLY)
endforeach()

# Portable packages put their libraries in lib/sonde/bundled. An RPATH, unlike a RUNPATH, also
# holds for the libraries that those need.
target_link_options(sonde PRIVATE LINKER:--disable-new-dtags)
set_target_properties(sonde PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib/sonde/bundled" BUILD_WITH_INSTALL_RPATH ON)

# The binary looks in ../lib/sonde, so these places are fixed.
install(PROGRAMS $<TARGET_FILE:sonde> DESTINATION bin)
install(DIRECTORY ${SONDE_SUPPORT_DIR} DESTINATION lib USE_SOURCE_PERMISSIONS)
install(DIRECTORY ${share} DESTINATION .)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/sonde RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/sonde)
