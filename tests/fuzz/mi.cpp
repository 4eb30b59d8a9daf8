#include "backend/gdb/mi.h"

#include "tests/fuzz/fuzzer.h"

SONDE_FUZZER(input) {
  using namespace sonde::gdb;
  static_cast<void>(parse_mi(input).fields["frame"]["level"].number());
  require(parse_mi("~" + mi_quote(input)).fields.text == input, "quoted text is read back");
}
