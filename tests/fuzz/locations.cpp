#include "base/error.h"
#include "model/model.h"
#include "tests/fuzz/fuzzer.h"

SONDE_FUZZER(input) {
  using namespace sonde;
  try {
    const Location location = parse_location(input, "/project/main.py");
    require(location.kind != Location::Kind::line || location.line > 0, "lines count from 1");
    require(!to_string(location).empty(), "a location can be shown");
  } catch (const Error& error) {
    require(error.code() == ErrorCode::usage, "a refusal blames the input");
  }
}
