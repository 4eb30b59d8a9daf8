#include "expr/cython.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cpython/interpreter.h"
#include "expr/library.h"
#include "target/cython.h"
#include "values/scalars.h"
#include "values/type_names.h"

namespace sonde::expr {
namespace {

constexpr const char* own_scope = "__pyx_cur_scope";
constexpr const char* outer_scope = "__pyx_outer_scope";

bool is_object_structure(const Type& type) {
  if (is_one_of(type.template_name(), "_object tagPyArrayObject tagPyArrayObject_fields"))
    return true;
  const std::vector<values::Member> members = type.members();
  return !members.empty() &&
         (members[0].name == "ob_refcnt" || (is_one_of(members[0].name, "ob_base __pyx_base") &&
                                             is_object_structure(members[0].type)));
}

// What is left of "__pyx_v_3pkg_3mod_name" after the lengths and the names of its module.
bool is_modules_name(std::string_view c_name, std::string_view name) {
  if (!starts_with_one_of(c_name, {"__pyx_v_", "__pyx_e_"})) return false;
  c_name.remove_prefix(std::string_view("__pyx_v_").size());
  for (std::size_t digits = 0;
       (digits = c_name.find_first_not_of("0123456789")) > 0 && digits != std::string_view::npos;) {
    const auto length =
        static_cast<std::size_t>(parse_integer(c_name.substr(0, digits)).value_or(0));
    c_name.remove_prefix(std::min(c_name.size(), digits + length + 1));
    if (c_name == name) return true;
  }
  return false;
}

bool has_names(const Node& node) {
  return node.kind == Node::Kind::name || std::ranges::any_of(node.operands, has_names);
}

// Nothing if it has more than the operators of C values.
std::optional<Node> parse_cython(std::string_view expression) {
  try {
    return parse(expression, Language::cython,
                 [](const std::string& /*name*/) { return Meaning::value; });
  } catch (const Error& error) {
    if (!error.cause().starts_with("syntax error")) throw;
    return std::nullopt;
  }
}

std::string bytes_literal(std::string_view bytes) {
  std::string text = "b'";
  for (const unsigned char byte : bytes) text += fmt::format("\\x{:02x}", byte);
  return text + "'";
}

std::string real_in_python(long double real) {
  return fmt::format("float('{}')", static_cast<double>(real));
}

std::string array_in_python(const values::Array& array, bool has_length) {
  return fmt::format("('array', {}, '{}', [{}], [{}], {})", array.data, array.element.name,
                     fmt::join(array.shape, ", "), fmt::join(array.strides, ", "),
                     has_length ? "True" : "False");
}

}  // namespace

bool is_object_pointer(const Type& type) {
  return type.kind() == TypeKind::pointer && is_object_structure(type.target());
}

CythonScope::CythonScope(Evaluator& evaluator, std::string source)
    : evaluator_(evaluator), source_(std::move(source)) {
  for (const std::string& name : evaluator.names().locals()) {
    if (!cython_source_variable(name).empty()) add_variable(name, evaluator.variable(name), true);
  }
  try {
    add_heap_scopes();
  } catch (const Error& error) {
    // Otherwise the scope has not been made yet.
    if (error.code() != ErrorCode::evaluation && error.code() != ErrorCode::memory_fault) throw;
  }
  evaluator.look_up = [this](const Node& path) { return follow(path); };
}

void CythonScope::add_variable(const std::string& c_name, const Value& value, bool overrides) {
  const std::string name(cython_source_variable(c_name));
  const auto known = std::ranges::find(variables_, name, &std::pair<std::string, Value>::first);
  // A comprehension's own variable hides the function's only while that comprehension runs.
  const bool is_comprehensions = c_name != cython_variable(name);
  const bool is_object = is_object_pointer(value.type()) && !value.is_foreign;
  if (is_comprehensions && (is_object ? value.object.number() == 0 : known != variables_.end()))
    return;
  if (known == variables_.end()) {
    variables_.emplace_back(name, value);
  } else if (overrides) {
    known->second = value;
  }
}

void CythonScope::add_heap_scopes() {
  const std::vector<std::string> locals = evaluator_.names().locals();
  if (std::ranges::count(locals, own_scope) == 0) return;
  // In a function's own scope, an argument has a copy that is the one in use.
  bool overrides = std::ranges::count(locals, outer_scope) == 0;
  constexpr int deepest_closure = 64;
  Value pointer = evaluator_.variable(own_scope);
  for (int depth = 0; depth < deepest_closure && evaluator_.truth(pointer);
       ++depth, overrides = false) {
    const Value scope = evaluator_.dereference(pointer);
    for (const values::Member& member : scope.type().members()) {
      if (!cython_source_variable(member.name).empty())
        add_variable(member.name, evaluator_.member(scope, member.name), overrides);
    }
    if (!scope.object.member(outer_scope)) break;
    pointer = evaluator_.member(scope, outer_scope);
  }
}

std::vector<std::pair<std::string, Value>> CythonScope::locals() {
  std::vector<std::pair<std::string, Value>> bound = variables_;
  std::erase_if(bound, [](const auto& each) {
    const Value& value = each.second;
    return !value.is_foreign && is_object_pointer(value.type()) &&
           value.object.memory().template try_read<Address>(value.object.address) == 0U;
  });
  return bound;
}

std::optional<Value> CythonScope::variable(const std::string& name) {
  const auto own = std::ranges::find(variables_, name, &std::pair<std::string, Value>::first);
  if (own != variables_.end()) return evaluator_.settle(own->second);
  if (name == "True" || name == "False")
    return evaluator_.temporary(integer("bool", name == "True" ? 1 : 0));
  if (name == "NULL") return library_constant(evaluator_, name);
  // Cython's own variables can be named too.
  if (name.starts_with("__pyx_") || name.starts_with('$'))
    return evaluator_.settle(evaluator_.variable(name));
  for (const std::string& c_name : evaluator_.names().unit_variables()) {
    if (is_modules_name(c_name, name)) return evaluator_.settle(evaluator_.variable(c_name));
  }
  return std::nullopt;
}

// A structure's member, or a `cdef` attribute of an extension type.
std::optional<Value> CythonScope::attribute(const Value& owner, const std::string& name) {
  const bool is_pointer = owner.type().kind() == TypeKind::pointer;
  if (owner.is_foreign || (is_object_pointer(owner.type()) &&
                           !owner.type().target().template_name().starts_with("__pyx_obj_")))
    return std::nullopt;
  // A variable of an extension type can be None, which has no such fields.
  const cpython::Interpreter* python =
      is_object_pointer(owner.type()) ? evaluator_.scene().python() : nullptr;
  if (python != nullptr && (!evaluator_.truth(owner) ||
                            python->type_name(evaluator_.number(owner).address()) == "NoneType"))
    return std::nullopt;
  for (Value record = is_pointer ? evaluator_.dereference(owner) : owner;
       record.type().kind() == TypeKind::record;) {
    if (record.object.member(name)) return evaluator_.member(record, name);
    if (!record.object.member("__pyx_base")) break;
    record = evaluator_.member(record, "__pyx_base");
  }
  return std::nullopt;
}

// Of a name and its attributes.
std::optional<Value> CythonScope::follow(const Node& path) {
  if (path.kind == Node::Kind::name) return variable(path.text);
  const std::optional<Value> owner =
      path.kind == Node::Kind::member ? follow(path.operands[0]) : std::nullopt;
  return owner ? attribute(*owner, path.text) : std::nullopt;
}

bool CythonScope::is_in_c(const Node& node) {
  const auto operands_are = [&] {
    return std::ranges::all_of(node.operands, [this](const Node& each) { return is_in_c(each); });
  };
  switch (node.kind) {
    case Node::Kind::number: {
      // Cython makes a Python integer of a large literal.
      const bool is_real =
          node.text.find_first_of(".eE") != std::string::npos && !contains(node.text, "x");
      return !contains(node.text, "_") && !node.text.ends_with('j') && !contains(node.text, "o") &&
             (is_real || number_literal(node.text).bits <= INT32_MAX);
    }
    case Node::Kind::name:
    case Node::Kind::member: {
      const std::optional<Value> value = follow(node);
      if (value)
        return !is_object_pointer(value->type()) && value->type().kind() != TypeKind::complex;
      return node.kind == Node::Kind::member && node.operands[0].kind == Node::Kind::subscript &&
             operands_are();
    }
    case Node::Kind::assignment: {
      // A C variable takes any literal that fits it.
      const Node* value = &node.operands[1];
      if (value->kind == Node::Kind::prefix) value = value->operands.data();
      const bool is_literal = value->kind == Node::Kind::number &&
                              value->text.find_first_not_of("0123456789") == std::string::npos;
      return is_literal ? is_in_c(node.operands[0]) : operands_are();
    }
    case Node::Kind::call:
      return false;
    case Node::Kind::binary:
      if (is_one_of(node.text, "/ // %") && contains(read_file(source_).value_or(""), "cdivision"))
        evaluator_.may_divide_as_c = true;
      // Cython folds constants, with Python's integers.
      return has_names(node) && operands_are();
    default:
      return operands_are();
  }
}

bool CythonScope::is_in_c(std::string_view expression) {
  const std::optional<Node> node = parse_cython(expression);
  return node && is_in_c(*node);
}

std::optional<Value> CythonScope::evaluate(std::string_view expression) {
  const std::optional<Node> parsed = parse_cython(expression);
  if (!parsed) return std::nullopt;
  const Node& node = *parsed;
  if (std::optional<Value> value = follow(node)) {
    if (!value->is_foreign && is_object_pointer(value->type()) && !evaluator_.truth(*value))
      fail(fmt::format("UnboundLocalError: '{}' has no value yet", node.source));
    return value;
  }
  if (!is_in_c(node)) return std::nullopt;
  return evaluator_.evaluate(node);
}

// As parts/cython.py reads it.
std::string CythonScope::describe(const Value& value) {
  const Type& type = value.type();
  const auto refusal = [](const std::string& why) {
    return fmt::format("('error', {})", bytes_literal(why));
  };
  if (value.is_foreign) return refusal("is optimized out");
  if (is_object_pointer(type))
    return fmt::format("('object', {}, {})", evaluator_.number(value).address(),
                       value.is_in_memory() ? value.object.address : 0);
  if (type.kind() == TypeKind::complex && type.size() <= 16) {
    const Type part = Type::builtin(type.size() == 8 ? "float" : "double");
    const auto real = [&](std::size_t offset) {
      return real_in_python(read_number(value.object.at(value.object.address + offset, part)).real);
    };
    return fmt::format("('value', complex({}, {}))", real(0), real(part.size()));
  }
  const bool is_pointer = type.kind() == TypeKind::pointer;
  if (is_pointer && type.target().kind() == TypeKind::character && evaluator_.truth(value))
    return fmt::format("('value', {})", bytes_literal(text_in(evaluator_, value).value_or("")));
  if (const auto first = is_pointer ? values::vector_of(value.object.target(), 1) : std::nullopt)
    return array_in_python(*first, false);
  if (is_scalar(type) && !is_pointer) {
    const Number number = evaluator_.number(value);
    if (number.is_real()) return fmt::format("('value', {})", real_in_python(number.real));
    const char* form = type.kind() == TypeKind::boolean ? "bool"
                       : type.name() == "Py_UCS4"       ? "chr"
                                                        : "int";
    return fmt::format("('value', {}({}{}))", form,
                       is_signed(type) && number.bits >> 127U != 0 ? "-" : "",
                       is_signed(type) && number.bits >> 127U != 0 ? -number.bits : number.bits);
  }
  if (is_string(value))
    return fmt::format("('value', {})", bytes_literal(text_in(evaluator_, value).value_or("")));
  const std::optional<values::Array> array = value.is_in_memory() || type.kind() == TypeKind::record
                                                 ? values::contents_of(value.object).array
                                                 : std::nullopt;
  if (array && array->why_no_values.empty()) return array_in_python(*array, true);
  return refusal(fmt::format("is a C value of type {}, which can't be mixed with Python objects",
                             values::short_type_name(type.name())));
}

Address CythonScope::module_dictionary() {
  // From Cython 3, the module's state is one structure.
  const bool has_state = evaluator_.names().find("__pyx_mstate_global_static").has_value();
  const Value value =
      has_state ? evaluator_.member(evaluator_.variable("__pyx_mstate_global_static"), "__pyx_d")
                : evaluator_.variable("__pyx_d");
  return evaluator_.number(value).address();
}

std::string CythonScope::request_for(std::string_view source) {
  // Every dotted name that the text has, be it in an f-string. The agent uses those that it needs.
  std::map<std::string, std::string> bindings;
  const auto bind = [&](const std::string& path,
                        const std::function<std::optional<Value>()>& find) {
    std::optional<Value> value;
    try {
      value = find();
      if (value) bindings[path] = describe(*value);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation && error.code() != ErrorCode::memory_fault) throw;
      bindings[path] =
          fmt::format("('error', {})", bytes_literal("can't be read: " + error.cause()));
    }
    return value;
  };
  std::string path;
  std::optional<Value> owner;
  for (std::size_t at = 0; at < source.size();) {
    const std::size_t end =
        std::find_if_not(source.begin() + at, source.end(), is_in_word) - source.begin();
    const std::string word(source.substr(at, end - at));
    const bool is_attribute = at > 0 && source[at - 1] == '.';
    at = std::max(end, at + 1);
    if (word.empty() && source[end] == '.') continue;
    path = is_attribute ? path + "." + word : word;
    const bool is_skipped =
        word.empty() || (is_attribute && !owner) || is_one_of(word, "True False NULL");
    const auto find = [&] { return is_attribute ? attribute(*owner, word) : variable(word); };
    owner = is_skipped ? std::nullopt : bind(path, find);
  }
  if (contains(source, "locals")) {
    for (const auto& [name, value] : locals())
      bind(name, [&, &name = name] { return variable(name); });
  }
  std::string text;
  for (const auto& [name, description] : bindings)
    text += fmt::format("'{}': {}, ", name, description);
  return fmt::format("$cython {}, {{{}}}, {}", module_dictionary(), text,
                     bytes_literal(trim(source)));
}

}  // namespace sonde::expr
