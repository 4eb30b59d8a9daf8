// The standard library's containers, and c10::ArrayRef.
#include <fmt/format.h>

#include <algorithm>

#include "base/brackets.h"
#include "base/error.h"
#include "base/text.h"
#include "expr/library.h"
#include "values/shown.h"
#include "values/user_formatters.h"

namespace sonde::expr {
namespace {

using values::Contents;

constexpr std::size_t most_keys_searched = 1'000'000;
constexpr std::string_view contiguous_containers =
    "std::vector std::array std::span std::initializer_list std::valarray c10::ArrayRef "
    "c10::SmallVector";
constexpr std::string_view linked_containers =
    "std::deque std::list std::forward_list std::stack std::queue std::priority_queue";
constexpr std::string_view keyed_containers =
    "std::map std::multimap std::set std::multiset std::unordered_map std::unordered_multimap "
    "std::unordered_set std::unordered_multiset";

// But for those in its strings.
std::string without_spaces(std::string_view text) {
  std::string kept;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = text[at] == '"' || text[at] == '\'' ? std::min(end_of_group(text, at), text.size())
                                              : at + 1;
    if (text[at] != ' ') kept += text.substr(at, end - at);
  }
  return kept;
}

class Container {
 public:
  static std::optional<Container> of(Evaluator& evaluator, const Value& self) {
    const std::string name = self.role == Value::Role::list ? "std::array" : class_of(self);
    const bool is_known = is_one_of(name, contiguous_containers) ||
                          is_one_of(name, linked_containers) || is_one_of(name, keyed_containers);
    return is_known ? std::optional(Container(evaluator, self, name)) : std::nullopt;
  }

  [[nodiscard]] bool is_keyed() const { return is_one_of(name_, keyed_containers); }
  [[nodiscard]] bool is_map() const { return name_.ends_with("map"); }

  [[nodiscard]] Contents contents() const {
    if (self_.role == Value::Role::list)
      return values::contiguous(self_.object.at(self_.object.address, element_type()),
                                self_.type().length());
    Contents read = values::library_contents(self_.object);
    if (read.form != Contents::Form::sequence || !read.text.empty())
      throw Error(ErrorCode::unsupported, "can't tell what the container holds");
    return read;
  }

  Value subscript(const Node& index) {
    if (!is_map())
      return evaluator_.typed(element_type(),
                              [&] { return element(contents(), evaluator_.index(index)); });
    return evaluator_.typed(element_type(), [&] {
      const std::vector<values::Element> found = matches(index);
      if (found.empty())
        fail(fmt::format("none of its {} keys is {}", contents().count, index.source));
      return place(found.front().value);
    });
  }

  std::optional<Value> method(const MethodCall& call) {
    if (call.arguments.empty()) return query(call.name);
    if (call.arguments.size() > 1) return std::nullopt;
    const Node& argument = call.arguments[0];
    if (call.name == "at" && (is_map() || !is_keyed())) return subscript(argument);
    if (!is_keyed()) return std::nullopt;
    if (call.name == "count") return as("std::size_t", [&] { return matches(argument).size(); });
    if (call.name == "contains")
      return as("bool", [&] { return matches(argument).empty() ? 0 : 1; });
    if (call.name != "find") return std::nullopt;
    return iterator([&](const Contents& /*all*/) -> std::optional<Address> {
      const std::vector<values::Element> found = matches(argument);
      if (found.size() > 1) fail("can't tell which of the equal keys the library would find");
      return found.empty() ? std::nullopt
                           : std::optional(found[0].key.value_or(found[0].value).address);
    });
  }

 private:
  Container(Evaluator& evaluator, const Value& self, std::string name)
      : evaluator_(evaluator), self_(self), name_(std::move(name)) {}

  [[nodiscard]] Type element_type() const {
    return self_.role == Value::Role::list ? self_.type().target()
                                           : self_.type().argument(is_map() ? 1 : 0);
  }

  [[nodiscard]] bool is_contiguous() const {
    return is_one_of(name_, contiguous_containers) &&
           (name_ != "std::vector" || element_type().kind() != TypeKind::boolean);
  }

  [[nodiscard]] Type iterated_type() const {
    if (!is_map()) return element_type();
    const std::string pair =
        fmt::format("std::pair<const {}, {}>", self_.type().argument(0).plain().name(),
                    element_type().plain().name());
    std::optional<Type> type = nested_type(self_.type(), "value_type");
    if (!type) type = self_.type().catalog()->find(pair, 0);
    if (!type) throw Error(ErrorCode::unsupported, "the debug information lacks " + pair);
    return *type;
  }

  Value as(std::string_view type, const std::function<std::size_t()>& compute) {
    return evaluator_.typed(Type::builtin(type),
                            [&] { return evaluator_.temporary(integer(type, compute())); });
  }

  static Value element(const Contents& all, std::int64_t index) {
    if (static_cast<std::size_t>(index) >= all.count)
      fail(fmt::format("index {} is outside its {} elements", index, all.count));
    return place(all.elements(index, 1).front().value);
  }

  // `where` gives the element's address, or nothing for the end.
  Value iterator(const std::function<std::optional<Address>(const Contents&)>& where) {
    const Type type = iterated_type().pointer();
    Value pointer = evaluator_.typed(type, [&] {
      const Contents all = contents();
      if (!all.end) fail("can't tell where this container's iterators point");
      const std::optional<Address> address = where(all);
      Value result = evaluator_.temporary(integer(type, address.value_or(*all.end)));
      if (!is_contiguous()) result.role = address ? Value::Role::node : Value::Role::past_end;
      return result;
    });
    pointer.type_name = "iterator";
    return pointer;
  }

  std::optional<Value> query(const std::string& method) {
    if (method == "size") return as("std::size_t", [&] { return contents().count; });
    if (method == "empty") return as("bool", [&] { return contents().count == 0 ? 1 : 0; });
    if (is_one_of(method, "front back top") && !is_keyed()) {
      const bool is_last = method == "back" || name_ == "std::stack";
      return evaluator_.typed(element_type(), [&] {
        const Contents all = contents();
        return element(all,
                       is_last && all.count > 0 ? static_cast<std::int64_t>(all.count) - 1 : 0);
      });
    }
    if (is_one_of(method, "end cend"))
      return iterator([](const Contents& /*all*/) { return std::nullopt; });
    if (is_one_of(method, "begin cbegin") || (method == "data" && is_contiguous())) {
      Value first = iterator([](const Contents& all) -> std::optional<Address> {
        if (all.count == 0) return std::nullopt;
        const values::Element element = all.elements(0, 1).front();
        return element.key.value_or(element.value).address;
      });
      if (method == "data") first.type_name.clear();
      return first;
    }
    if (method != "capacity" || name_ != "std::vector" || !is_contiguous()) return std::nullopt;
    return as("std::size_t", [&] {
      const Object begin = self_.object.inner({"_M_start", "__begin_"});
      return contents().count + (begin.word(2) - begin.word(1)) / element_type().size();
    });
  }

  // With a comparison of the user's own, equal keys need not be the same.
  void require_usual_equality() const {
    const std::size_t first = is_map() ? 2 : 1;
    const std::string test = self_.type()
                                 .argument(name_.starts_with("std::unordered") ? first + 1 : first)
                                 .template_name();
    if (!is_one_of(test, "std::less std::greater std::equal_to"))
      fail(fmt::format("can't tell which keys {} takes for equal", test));
  }

  std::vector<values::Element> matches(const Node& key) {
    const Contents all = contents();
    if (all.count > most_keys_searched)
      fail(fmt::format("Sonde searches no more than {} keys", most_keys_searched));
    const Type type = self_.type().argument(0);
    std::function<bool(const Object&)> is_wanted = [&](const Object& each) {
      return without_spaces(values::text_of(each)) == without_spaces(key.text);
    };
    const bool is_shown = key.kind == Node::Kind::shown_key ||
                          (key.kind == Node::Kind::name && type.kind() == TypeKind::enumeration &&
                           !evaluator_.names().find(key.text));
    if (!is_shown) {
      require_usual_equality();
      Value wanted = evaluator_.value_of(key);
      if (is_scalar(type))
        wanted = evaluator_.temporary(converted(evaluator_.number(wanted), type));
      is_wanted = [this, wanted](const Object& each) {
        return evaluator_.truth(evaluator_.operate("==", place(each), wanted));
      };
    }
    std::vector<values::Element> found = all.elements(0, all.count);
    // `{1, 2}` might have meant a key that is shown with its members' names.
    const bool is_doubtful =
        key.kind == Node::Kind::shown_key && !found.empty() && !contains(key.text, "=") &&
        contains(values::text_of(found[0].key.value_or(found[0].value)), " = ");
    if (is_doubtful) fail("write the key as it is shown, with its members' names");
    std::erase_if(found, [&](const values::Element& each) {
      return !is_wanted(each.key.value_or(each.value));
    });
    return found;
  }

  Evaluator& evaluator_;
  const Value& self_;
  std::string name_;
};

std::optional<bool> compare_optionals(Evaluator& evaluator, const std::string& sign,
                                      const Value& left, const Value& right) {
  const auto is_engaged = [](const Value& each) {
    return class_of(each) == "std::optional" ? holder_truth(each) == true
                                             : each.role != Value::Role::nothing;
  };
  const auto content = [&](const Value& each) {
    return class_of(each) == "std::optional" ? evaluator.dereference(each) : each;
  };
  if (is_engaged(left) && is_engaged(right))
    return evaluator.truth(evaluator.operate(sign, content(left), content(right)));
  return compare(sign, integer("int", is_engaged(left) ? 1 : 0),
                 integer("int", is_engaged(right) ? 1 : 0));
}

}  // namespace

std::optional<Value> container_method(Evaluator& evaluator, const Value& self,
                                      const MethodCall& call) {
  std::optional<Container> container = Container::of(evaluator, self);
  return container ? container->method(call) : std::nullopt;
}

std::optional<Value> container_element(Evaluator& evaluator, const Value& self, const Node& index) {
  if (is_string(self))
    return string_method(evaluator, self, {"operator[]", std::nullopt, {&index, 1}});
  if (std::optional<Container> container = Container::of(evaluator, self))
    return container->subscript(index);
  const std::string name = class_of(self);
  if (name.empty()) return std::nullopt;
  if (is_one_of(name, "std::unique_ptr std::shared_ptr")) {
    const Value first = evaluator.dereference(self);
    return place(first.object.at(
        first.object.address + evaluator.index(index) * first.type().size(), first.type()));
  }
  if (name == "std::bitset") {
    return evaluator.typed(Type::builtin("bool"), [&] {
      const std::int64_t bit = evaluator.index(index);
      if (bit < 0 || bit >= self.type().number_argument(0))
        fail(fmt::format("index {} is outside its {} elements", bit,
                         self.type().number_argument(0)));
      return place({self.object.scene, Type::builtin("bool"), self.object.address + bit / 8,
                    static_cast<unsigned>(bit % 8), 1});
    });
  }
  if (name == "std::tuple" || values::has_user_formatter(self.type())) {
    const Contents all = values::contents_of(self.object);
    const std::int64_t position =
        all.form == Contents::Form::sequence ? evaluator.index(index) : -1;
    if (static_cast<std::size_t>(position) < all.count)
      return place(all.elements(position, 1).front().value);
    if (all.form == Contents::Form::sequence)
      fail(fmt::format("index {} is outside its {} elements", position, all.count));
  }
  // A class of the user's own may mean anything by it.
  if (declares_function(self.type(), "operator[]")) return std::nullopt;
  for (const values::Member& member : self.type().members()) {
    if (auto found = member.is_base
                         ? container_element(evaluator, place(self.object.part(member)), index)
                         : std::nullopt)
      return found;
  }
  return std::nullopt;
}

std::optional<bool> compare_containers(Evaluator& evaluator, const std::string& sign,
                                       const Value& left, const Value& right) {
  if (class_of(left) == "std::optional" || class_of(right) == "std::optional")
    return compare_optionals(evaluator, sign, left, right);
  const auto elements_of = [&](const Value& each) -> std::optional<std::vector<values::Element>> {
    const std::optional<Container> container = Container::of(evaluator, each);
    const std::string name = class_of(each);
    if (container ? name.starts_with("std::unordered") || name == "std::valarray"
                  : !is_one_of(name, "std::pair std::tuple"))
      return std::nullopt;
    const Contents all = container ? container->contents() : values::library_contents(each.object);
    if (all.count > most_keys_searched)
      fail(fmt::format("Sonde compares no more than {} elements", most_keys_searched));
    return all.elements(0, all.count);
  };
  const auto first = elements_of(left);
  const auto second = first ? elements_of(right) : std::nullopt;
  if (!first || !second) return std::nullopt;
  const auto holds = [&](const std::string& test, const Object& one, const Object& other) {
    return evaluator.truth(evaluator.operate(test, place(one), place(other)));
  };
  for (std::size_t i = 0; i < std::min(first->size(), second->size()); ++i) {
    const values::Element& one = (*first)[i];
    const values::Element& other = (*second)[i];
    if (one.key && other.key && !holds("==", *one.key, *other.key))
      return holds(sign, *one.key, *other.key);
    if (!holds("==", one.value, other.value)) return holds(sign, one.value, other.value);
  }
  return compare(sign, integer("long", first->size()), integer("long", second->size()));
}

}  // namespace sonde::expr
