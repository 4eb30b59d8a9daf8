#include "base/brackets.h"
#include "base/error.h"
#include "expr/syntax.h"
#include "tests/fuzz/fuzzer.h"

SONDE_FUZZER(input) {
  using namespace sonde;
  using expr::Language;
  if (const auto parts = cut_assignment(input))
    require(parts->sign.ends_with('='), "a sign ends in =");
  require(!split_outside_brackets(input, ',').empty(), "there is always a part");
  const auto meaning_of = [](const std::string& name) {
    return static_cast<expr::Meaning>(name.size() % 3);
  };
  for (const Language language : {Language::c, Language::cpp, Language::cython}) {
    try {
      require(!expr::parse(input, language, meaning_of).source.empty(), "a tree keeps its text");
    } catch (const Error& error) {
      require(error.code() == ErrorCode::evaluation, "a refusal blames the expression");
    }
  }
}
