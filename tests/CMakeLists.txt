# Nothing here is part of `all`: the target `tests` builds it.
add_custom_target(tests)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Test code is built far more often than it is waited for.
function(sonde_test_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  add_dependencies(tests ${name})
endfunction()

sonde_test_program(cpython_reader cpython/reader.cpp)
target_link_libraries(cpython_reader PRIVATE sonde_cpython)

# For ./dev bench alone.
add_executable(simulated_ranks EXCLUDE_FROM_ALL ../bench/simulated_ranks.cpp)
target_link_libraries(simulated_ranks PRIVATE sonde_join)

add_subdirectory(fuzz)

find_package(GTest QUIET)
find_library(RAPIDCHECK rapidcheck)
if(NOT TARGET GTest::gmock_main OR NOT RAPIDCHECK)
  message(STATUS "No unit tests: they need GoogleTest, GoogleMock and RapidCheck")
  return()
endif()

# The scripted back end walks its threads through the line table of this file.
set_source_files_properties(unit/control/simulated_code.cpp PROPERTIES COMPILE_OPTIONS -g)

# unit/<folder> becomes the program unit_<folder>, linked with the library sonde_<folder>.
file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*/*_test.cpp)
list(TRANSFORM unit_tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  sonde_test_program(unit_${folder} ${sources})
  target_link_libraries(unit_${folder} PRIVATE
    sonde_${folder} GTest::gmock_main ${RAPIDCHECK})
  add_test(NAME ${folder} COMMAND unit_${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 300)
endforeach()
