# Each fuzzer is one parser's own sources, built by clang with libFuzzer, ASan and UBSan. What else
# it calls comes from the ordinary libraries.
find_program(SONDE_CLANG clang++)
if(NOT SONDE_CLANG)
  message(STATUS "No fuzzers: they need clang++")
  return()
endif()

set(source ${PROJECT_SOURCE_DIR}/src)
set(SONDE_FUZZ_LEVEL 0 CACHE STRING "-O for the fuzzers: 0 builds quickly, and 1 runs quickly")
set(flags -std=c++20 -O${SONDE_FUZZ_LEVEL} -gline-tables-only -D_GLIBCXX_ASSERTIONS
  -I${source} -I${PROJECT_SOURCE_DIR}
  -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

# Compiles the files that match the patterns as one, into NAME.o.
function(sonde_instrument name)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM files REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" text ${files})
  file(GENERATE OUTPUT ${name}.cpp CONTENT "${text}")
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${stem}.o DEPENDS ${stem}.cpp DEPFILE ${stem}.d
    COMMAND ${SONDE_CLANG} ${flags} -MD -MF ${stem}.d -c ${stem}.cpp -o ${stem}.o)
endfunction()

function(sonde_fuzzer name library)
  sonde_instrument(${name} ${name}.cpp ${ARGN})
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fuzz_${name})
  set(objects ${CMAKE_CURRENT_BINARY_DIR}/${name}.o ${CMAKE_CURRENT_BINARY_DIR}/text.o)
  # The libraries have the same functions too, and the first definition wins. So GCC must not
  # rely on which registers its own copy spares.
  target_compile_options(sonde_${library} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-ipa-ra>)
  add_custom_command(OUTPUT ${program} DEPENDS ${objects} sonde_${library} sonde_base
    COMMAND ${SONDE_CLANG} ${flags} ${objects} $<TARGET_FILE:sonde_${library}>
      $<TARGET_FILE:sonde_base> -lfmt -lcapstone -lcrypto -Wl,--allow-multiple-definition -o ${program})
  set_property(GLOBAL APPEND PROPERTY sonde_fuzzers ${program})
endfunction()

sonde_instrument(text ${source}/base/text.cpp ${source}/base/rank_set.cpp)
sonde_fuzzer(agent_messages base)
sonde_fuzzer(dap_framing base ${source}/frontends/dap/wire/framing.cpp ${source}/frontends/dap/wire/message.cpp)
sonde_fuzzer(expressions base ${source}/expr/parser.cpp ${source}/expr/tokens.cpp ${source}/base/brackets.cpp)
sonde_fuzzer(interpreter_memory base ${source}/cpython/*.cpp ${source}/target/memory.cpp
  ${source}/target/arch/x86_64/instructions.cpp)
set(files asm_statements dynamic_shared edits instruction launches linkage lockstep outline passes
  ptx_instructions ptx_registers ptx_syntax refusals resources shifts tokens translate)
list(TRANSFORM files REPLACE "(.+)" "${source}/cc/\\1.cpp")
sonde_fuzzer(kernel_source cc ${files})
set(files attributes entry file jsonc path_mapping words)
list(TRANSFORM files REPLACE "(.+)" "${source}/config/launch/\\1.cpp")
sonde_fuzzer(launch_json config ${files})
sonde_fuzzer(locations base ${source}/model/location.cpp)
sonde_fuzzer(mi base ${source}/backend/gdb/mi.cpp)

get_property(programs GLOBAL PROPERTY sonde_fuzzers)
add_custom_target(fuzzers DEPENDS ${programs})
add_dependencies(tests fuzzers)

# Never built: it tells clang-tidy how to read these files.
file(GLOB entry_points CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_entry_points OBJECT EXCLUDE_FROM_ALL ${entry_points})
target_link_libraries(fuzz_entry_points PRIVATE sonde_base)
