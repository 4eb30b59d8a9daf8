#include "values/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "values/formatter.h"
#include "values/python.h"
#include "values/scalars.h"

namespace sonde::values {
namespace {

using Form = Contents::Form;
using Kind = Type::Kind;
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t most_keys_searched = 100'000;

bool is_in_name(char letter) {
  return is_in_word(letter) || letter == '$';
}

bool is_name(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, is_in_name);
}

std::size_t end_of_name(std::string_view text, std::size_t at) {
  while (at < text.size() && (is_in_name(text[at]) || text.substr(at).starts_with("::"))) {
    at += text[at] == ':' ? 2 : 1;
  }
  return at;
}

[[noreturn]] void fail(const std::string& cause, const std::string& remedy = {}) {
  throw Error(ErrorCode::evaluation, cause, remedy);
}

// Follows one path. Each step returns false if it is one for gdb.
class Walk {
 public:
  Walk(const Evaluator& evaluator, Operand root) : evaluator_(evaluator) { go(std::move(root)); }

  Operand now;
  bool was_needed = false;  // some step was more than plain C

  // Returns where the steps end.
  std::size_t follow(std::string_view text, std::size_t at) {
    for (std::size_t end = 0; (end = step(text, at)) != npos;) at = end;
    return at;
  }

  bool dereference() {
    if (const std::optional<Object> target = pointee()) return go({target->most_derived()});
    if (!now.object || now.object->type.kind() != Kind::record) return false;
    const Contents contents = contents_of(*now.object);
    if (contents.text == "nullptr" || contents.text == "nullopt") fail("it is " + contents.text);
    if (contents.form != Form::holder) return false;
    was_needed = true;
    return go({contents.elements(0, 1).front().value});
  }

 private:
  bool go(Operand next) {
    now = std::move(next);
    if (now.object && now.object->type.kind() == Kind::reference) now.object = now.object->target();
    return true;
  }

  std::size_t step(std::string_view text, std::size_t at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with('[') || rest.starts_with("@(")) {
      const std::size_t open = at + (rest.starts_with('@') ? 1 : 0);
      const std::size_t end = end_of_group(text, open);
      if (end == npos) return npos;
      const std::string_view inside = text.substr(open + 1, end - open - 2);
      return (open == at ? subscript(inside) : view_as(inside)) ? end : npos;
    }
    const bool is_arrow = rest.starts_with("->");
    if (!is_arrow && !rest.starts_with('.')) return npos;
    const std::size_t start = at + (is_arrow ? 2 : 1);
    const std::size_t end = end_of_name(text, start);
    const std::string_view name = text.substr(start, end - start);
    const bool is_call = text.substr(end).starts_with("()");
    const Walk before = *this;
    if ((!is_arrow || dereference()) && (is_call ? method(name) : member(name))) {
      return end + (is_call ? 2 : 0);
    }
    go(before.now);
    was_needed = before.was_needed;
    return npos;
  }

  [[nodiscard]] std::optional<Object> pointee() const {
    if (!now.object || now.object->type.kind() != Kind::pointer) return now.pointee;
    return now.object->at(now.object->number(), now.object->type.target());
  }

  [[nodiscard]] std::optional<Array> array() const {
    if (!now.object) return now.array;
    const Contents contents = contents_of(*now.object);
    if (contents.form != Form::python) return contents.array;
    return python_array(now.object->memory(), contents.python);
  }

  bool member(std::string_view name) {
    const std::optional<Object> found = now.object ? now.object->member(name) : std::nullopt;
    return found && go({found});
  }

  bool method(std::string_view name) {
    if (!now.object) return false;
    // A class of the user's own may mean anything by these names.
    const std::string type = now.object->type.template_name();
    if (!type.starts_with("std::") && !type.starts_with("at::")) return false;
    if (name == "value") return dereference();
    const Contents contents = contents_of(*now.object);
    std::optional<std::size_t> number = contents.length;
    if (contents.form == Form::sequence) number = contents.count;
    if (contents.form == Form::array && contents.array && (name == "numel" || name == "dim")) {
      number = name == "dim" ? contents.array->shape.size() : contents.array->count();
    } else if (contents.form == Form::sequence && (name == "front" || name == "back")) {
      return element(contents, name == "front" ? 0 : -1);
    } else if (!number || (name != "size" && name != "length" && name != "empty")) {
      return false;
    }
    was_needed = true;
    return go({.number = name == "empty" ? std::optional<std::size_t>(number == 0U) : number});
  }

  bool element(const Contents& contents, std::int64_t index) {
    const auto count = static_cast<std::int64_t>(contents.count);
    if (index >= count || index < -count) {
      fail(fmt::format("index {} is outside its {} elements", index, count));
    }
    was_needed = true;
    return go({contents.elements(index < 0 ? index + count : index, 1).front().value});
  }

  bool entry(const Contents& contents, std::string_view key) {
    const std::vector<Element> entries =
        contents.elements(0, std::min(contents.count, most_keys_searched));
    for (const bool is_literal : {true, false}) {
      const std::string wanted =
          is_literal ? std::string(trim(key)) : evaluator_.text(std::string(key));
      const auto found = std::ranges::find_if(
          entries, [&](const Element& each) { return each.key && text_of(*each.key) == wanted; });
      was_needed = true;
      if (found != entries.end()) return go({found->value});
      if (key.starts_with('"')) break;
    }
    fail(fmt::format("none of its {} keys{} is {}", entries.size(),
                     entries.size() < contents.count ? " searched" : "", key));
  }

  bool subscript(std::string_view inside) {
    const bool is_slice = split_outside_brackets(inside, ':').size() > 1 && !contains(inside, "?");
    std::optional<Object> first = pointee();
    if (now.object && now.object->type.kind() == Kind::array) {
      first = now.object->at(now.object->address, now.object->type.target());
    }
    const Contents contents = now.object && !first ? contents_of(*now.object) : Contents{};
    if (contents.pointee) first = contents.pointee;
    was_needed = was_needed || contents.pointee;
    if (first && !is_slice) {
      if (contains(inside, "++") || contains(inside, "--")) return false;
      const auto index = static_cast<Address>(evaluator_.number(inside));
      return go({first->at(first->address + index * first->type.size(), first->type)});
    }
    if (contents.form == Form::sequence && now.object &&
        now.object->type.template_name().ends_with("map")) {
      return entry(contents, inside);
    }
    if (contents.form == Form::sequence && !is_slice)
      return element(contents, evaluator_.number(inside));
    std::optional<Array> whole = array();
    if (!whole && first) whole = up_to_end_of(inside, *first);
    if (!whole) return false;
    was_needed = true;
    return go({.array = slice(*whole, inside, evaluator_.number)});
  }

  // A pointer has no length but the one that the slice gives it.
  [[nodiscard]] std::optional<Array> up_to_end_of(std::string_view range,
                                                  const Object& first) const {
    const std::vector<std::string_view> bounds = split_outside_brackets(range, ':');
    if (bounds.size() == 3 && bounds[1].empty() && bounds[0].empty() && is_name(bounds[2]))
      return std::nullopt;  // C++'s `::global`
    const std::int64_t start = bounds[0].empty() ? 0 : evaluator_.number(bounds[0]);
    const std::int64_t end = bounds[1].empty() ? -1 : evaluator_.number(bounds[1]);
    if (start < 0 || end < start) {
      fail("a slice of a pointer needs an end, and counts forwards from 0",
           "For a shape of your own, write POINTER@(ROWS, COLUMNS).");
    }
    return vector_of(first, static_cast<std::size_t>(end));
  }

  bool view_as(std::string_view sizes) {
    std::optional<Array> whole = array();
    std::optional<Object> first = pointee();
    if (!whole && !first && now.object) first = contents_of(*now.object).pointee;
    const std::optional<Array> one = whole || !first ? whole : vector_of(*first, 1);
    if (!one) return false;
    std::vector<std::int64_t> shape;
    for (const std::string_view size : split_outside_brackets(sizes, ',')) {
      if (!size.empty()) shape.push_back(evaluator_.number(size));
      if (!size.empty() && shape.back() < 0) fail(fmt::format("the size {} is negative", size));
    }
    Array viewed = *one;
    viewed.shape = shape;
    viewed.strides = dense_array(one->element, shape, 0).strides;
    if (whole && (viewed.count() > whole->count() ||
                  whole->strides != dense_array(whole->element, whole->shape, 0).strides)) {
      fail(fmt::format("it doesn't hold {} elements side by side", viewed.count()));
    }
    was_needed = true;
    return go({.array = viewed});
  }

  const Evaluator& evaluator_;
};

std::string for_gdb(const Scene& scene, const Operand& operand) {
  if (operand.number) return std::to_string(*operand.number);
  if (operand.array && !operand.array->shape.empty()) {
    fail("an array can't be part of a larger expression", "Pick one element of it.");
  }
  if (operand.array) {
    const Array& one = *operand.array;
    const bool is_plain =
        !one.negated && !one.element.swapped && memory_of(scene, one) == &scene.memory;
    if (is_plain && (one.element.name == "float32" || one.element.name == "float64")) {
      return fmt::format("(*({}*){:#x})", one.element.size == 4 ? "float" : "double", one.data);
    }
    const std::string text = elements_text(scene, one);
    return text == "True" ? "1" : text == "False" ? "0" : "(" + text + ")";
  }
  const Object object = operand.object.value_or(Object{});
  if (object.bit_count > 0) return std::to_string(static_cast<std::int64_t>(object.number()));
  return fmt::format("(*({}*){:#x})", object.type.plain().name(), object.address);
}

// Whether an operand ends just before `at`, so that a '*' there multiplies.
bool follows_operand(std::string_view text, std::size_t at) {
  const std::string_view before = trim(text.substr(0, at));
  return !before.empty() &&
         (is_in_name(before.back()) || before.back() == ')' || before.back() == ']' ||
          before.back() == '.' || before.ends_with("->"));
}

// `== "text"` or `!= "text"`, where nothing that binds more tightly follows.
struct TextTest {
  bool wants_equal = false;
  std::string_view literal;
  std::size_t end = 0;
};

std::optional<TextTest> text_test_at(std::string_view text, std::size_t at) {
  constexpr std::size_t longest_literal = 100;
  const std::size_t sign = std::min(text.find_first_not_of(' ', at), text.size());
  const bool is_equal = text.substr(sign).starts_with("==");
  if (!is_equal && !text.substr(sign).starts_with("!=")) return std::nullopt;
  const std::size_t quote = text.find_first_not_of(' ', sign + 2);
  const std::size_t end = quote != npos && text[quote] == '"' ? end_of_group(text, quote) : npos;
  if (end == npos || end - quote > longest_literal) return std::nullopt;
  const std::string_view literal = text.substr(quote, end - quote);
  // It is compared with the string as that is shown, and an escape can be spelt in several ways.
  if (contains(literal, "\\") || !contains(")&|?", trim(text.substr(end)).substr(0, 1)))
    return std::nullopt;
  return TextTest{is_equal, literal, end};
}

// Nothing unless the operand is one of the standard library's strings.
std::optional<bool> passes(const Operand& operand, const TextTest& test) {
  if (!operand.object || !operand.object->type.template_name().starts_with("std::basic_string"))
    return std::nullopt;
  const std::string shown = text_of(*operand.object);
  if (shown.starts_with('<')) fail("the string is " + shown);
  if (shown.starts_with("size=")) return !test.wants_equal;  // longer than any literal here
  if (!shown.starts_with('"')) return std::nullopt;          // a stream
  return (shown == test.literal) == test.wants_equal;
}

bool starts_comparison(std::string_view text, std::size_t at) {
  const std::string_view before = trim(text.substr(0, at));
  return before.empty() || before.ends_with('(') || before.ends_with("&&") ||
         before.ends_with("||");
}

}  // namespace

Resolved resolve_paths(std::string_view text, const Scene& scene, const Evaluator& evaluator) {
  text = trim(text);
  Resolved resolved;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t root = std::min(text.find_first_not_of('*', at), text.size() - 1);
    const bool is_group = contains("(\"'", text.substr(root, 1));
    const std::size_t root_end = is_group ? end_of_group(text, root) : end_of_name(text, root);
    const bool has_steps = root_end < text.size() && contains("[.-@", text.substr(root_end, 1));
    const bool is_path = root_end != npos && root_end > root &&
                         (has_steps || root > at || text_test_at(text, root_end)) &&
                         !contains("\"'0123456789", text.substr(root, 1)) &&
                         !follows_operand(text, at);
    if (is_path) {
      const Operand start = evaluator.operand(std::string(text.substr(root, root_end - root)));
      Walk walk(evaluator, start);
      walk.was_needed = start.is_resolved;
      const std::size_t end = walk.follow(text, root_end);
      const bool is_cut_short = end < text.size() && (contains("[.(", text.substr(end, 1)) ||
                                                      text.substr(end).starts_with("->"));
      std::size_t stars = root - at;
      while (stars > 0 && !is_cut_short && walk.dereference()) --stars;
      const auto test =
          stars == 0 && starts_comparison(text, at) ? text_test_at(text, end) : std::nullopt;
      if (const std::optional<bool> holds = test ? passes(walk.now, *test) : std::nullopt) {
        resolved.expression += *holds ? "true" : "false";
        at = test->end;
        continue;
      }
      if (walk.was_needed && at == 0 && stars == 0 && end == text.size())
        return {.whole = walk.now};
      if (walk.was_needed) {
        resolved.expression += std::string(stars, '*') + for_gdb(scene, walk.now);
        at = end;
        continue;
      }
    }
    const bool is_string = contains("\"'", text.substr(at, 1));
    const std::size_t next =
        std::max(is_string ? end_of_group(text, at) : end_of_name(text, at), at + 1);
    resolved.expression += text.substr(at, next - at);
    at = next;
  }
  return resolved;
}

}  // namespace sonde::values
