// How the evaluator's values and their types are shown.
#include <dwarf.h>
#include <fmt/format.h>

#include "backend/printers.h"
#include "base/text.h"
#include "cpython/literals.h"
#include "inspect/in_frame.h"
#include "values/formatter.h"
#include "values/type_names.h"

namespace sonde {
namespace {

using values::Shown;
using TypeKind = values::Type::Kind;

// As C writes it: "struct node *".
std::string with_tag(std::string name, values::Type type) {
  while (type.kind() == TypeKind::pointer || type.kind() == TypeKind::array) type = type.target();
  Dwarf_Die die = type.plain().die().value_or(Dwarf_Die{});
  if (type.kind() != TypeKind::record && type.kind() != TypeKind::enumeration) return name;
  const std::size_t start = name.starts_with("const ") ? std::string_view("const ").size() : 0;
  if (name.substr(start, name.find(' ', start) - start) != type.plain().name()) return name;
  const bool is_union = dwarf_tag(&die) == DW_TAG_union_type;
  return name.insert(start, is_union                          ? "union "
                            : type.kind() == TypeKind::record ? "struct "
                                                              : "enum ");
}

}  // namespace

void NativeValues::InFrame::apply_printers(Shown& shown, const expr::Value& value) {
  if (printer_files().empty() || cython_ || !value.is_in_memory() ||
      value.object.scene == nullptr || value.type().kind() != TypeKind::record ||
      values::is_formatted(value.type()))
    return;
  shown.text = ask(evaluator_.value().spell(value), false).text;
}

bool NativeValues::InFrame::has_more_in_gdb(const expr::Value& value) {
  if (!value.is_in_memory() || values::is_formatted(value.type())) return false;
  return value.type().kind() != TypeKind::floating &&
         (!expr::is_integer(value.type()) || value.type().size() == 1 ||
          value.type().kind() == TypeKind::enumeration);
}

std::string NativeValues::InFrame::type_name(const expr::Node& node, const expr::Value& value) {
  const auto declared =
      node.kind == expr::Node::Kind::name && names_ ? names_->find(node.text) : std::nullopt;
  const bool refers = declared && declared->type.kind() == TypeKind::reference;
  if (value.array) return value.array->element.name;
  if (!value.type_name.empty()) return values::short_type_name(value.type_name);
  const std::string name =
      values::short_type_name(refers ? declared->type.name() : value.type().name());
  return names_ && names_->language() == expr::Language::c && !cython_
             ? with_tag(name, value.type())
             : name;
}

Shown NativeValues::InFrame::show(const expr::Value& value, const std::string& expression) {
  Shown shown;
  const values::Object& object = value.object;
  if (value.array) {
    shown = values::show(owner_.scene_, *value.array, expression);
    if (value.array->shape.empty()) shown.text = values::elements_text(owner_.scene_, *value.array);
  } else if (value.is_foreign) {
    shown = by_gdb(value.spelling, false);
  } else if (object.scene == nullptr) {
    return {.type = "void"};
  } else if (object.type.kind() == TypeKind::pointer &&
             object.memory().try_read<Address>(object.address)) {
    shown = show_pointer(object, expression);
  } else if (value.is_in_memory()) {
    shown = values::show(value.is_place ? whole_of(object) : object, expression);
  } else {
    shown = values::show(object, expression);
    // The optimiser has dropped a part of it, and gdb says which.
    if (contains(shown.text, "<not constructed") && !value.spelling.empty())
      shown = cython_ ? Shown{.text = "<optimized out>"} : by_gdb(value.spelling, false);
  }
  shown.expression = expression;
  if (!value.is_foreign) shown.type = type_name({}, value);
  return shown;
}

values::Object NativeValues::InFrame::whole_of(const values::Object& object) {
  return object.memory().try_read<Address>(object.address) ? object.most_derived() : object;
}

Shown NativeValues::InFrame::show_pointer(const values::Object& pointer,
                                          const std::string& expression) {
  const Address address = pointer.number();
  Shown shown = expr::is_object_pointer(pointer.type)
                    ? values::show_pointer(pointer.at(address, pointer.type.target()), expression)
                    : Shown();
  if (shown.text.empty()) shown = values::show(pointer, expression);
  // A literal has no address in the program.
  if (expr::Temporaries::holds(address))
    return {.text = shown.text.substr(shown.text.find(' ') + 1)};
  shown.address = address;
  const ModulePtr module = pointer.type.target().plain().name() == "function"
                               ? owner_.inferior_.modules().at(address)
                               : nullptr;
  if (module && !module->symbol_at(address).name.empty())
    shown.text += fmt::format(" <{}>", module->symbol_at(address).name);
  return shown;
}

Shown NativeValues::InFrame::show_as_python(const expr::Value& value,
                                            const std::string& expression) {
  Shown shown = show(value, expression);
  if (shown.text == "true" || shown.text == "false")
    shown.text = shown.text == "true" ? "True" : "False";
  const bool is_real = !value.array && !value.is_foreign &&
                       value.type().kind() == TypeKind::floating &&
                       value.type().size() <= sizeof(double);
  if (is_real)
    shown.text = cpython::float_literal(static_cast<double>(evaluator_.value().number(value).real));
  return shown;
}

}  // namespace sonde
