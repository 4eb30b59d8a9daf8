#include "cc/launches.h"
#include "cc/passes.h"
#include "cc/translate.h"
#include "tests/fuzz/fuzzer.h"

// A form feed parts the host's pass from the device's.
SONDE_FUZZER(input) {
  using namespace sonde::cc;
  const std::size_t cut = input.find('\f');
  try {
    translate(cut == std::string_view::npos
                  ? std::string(input)
                  : merge_passes(input.substr(0, cut), input.substr(cut + 1)),
              {input.size() % 2 == 0, input.size() % 3 == 0});
  } catch (const SourceError& error) {
    require(std::string_view(error.what()).find("error: ") != std::string_view::npos,
            "a refusal reads as a compiler's");
  }
}
