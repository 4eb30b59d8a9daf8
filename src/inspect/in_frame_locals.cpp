// The list of a native frame's variables.
#include <dwarf.h>

#include <algorithm>

#include "base/error.h"
#include "expr/locations.h"
#include "inspect/in_frame.h"

namespace sonde {
namespace {

using values::Shown;
using TypeKind = values::Type::Kind;

bool is_slow_to_index(Module& module) {
  constexpr Dwarf_Off large_debug_info = 4 << 20;
  Dwarf* dwarf = module.debug_info()->dwarf();
  for (Dwarf_Off end = 0;
       dwarf_nextcu(dwarf, end, &end, nullptr, nullptr, nullptr, nullptr) == 0;) {
    if (end > large_debug_info) return true;
  }
  return false;
}

bool is_about_the_value(const Error& error) {
  return error.code() == ErrorCode::evaluation || error.code() == ErrorCode::memory_fault;
}

Shown value_or_error(const std::string& name, const std::function<Shown()>& read) {
  Shown shown;
  try {
    shown = read();
  } catch (const Error& error) {
    if (!is_about_the_value(error)) throw;
    shown.text = "<" + error.cause() + ">";
  }
  shown.name = name;
  return shown;
}

}  // namespace

std::vector<Shown> NativeValues::InFrame::locals() {
  std::vector<Shown> variables;
  if (fortran_) {
    expr::fortran::Scope& scope = *fortran_;
    for (const std::string& name : scope.locals()) {
      variables.push_back(value_or_error(name, [&] {
        return expr::fortran::show(owner_.scene_, scope, scope.variable(name), name);
      }));
    }
  } else if (cython_) {
    expr::Evaluator& evaluator = evaluator_.value();
    for (const auto& local : cython_->locals()) {
      variables.push_back(value_or_error(
          local.first, [&] { return show(evaluator.settle(local.second), local.first); }));
    }
  } else if (std::optional<std::vector<Shown>> own = locals_without_gdb()) {
    variables = std::move(*own);
  } else {
    with_view([&](NativeFrame& view) {
      for (const NativeValue& value : view.locals())
        variables.push_back(owner_.show(ref_, view, value));
    });
  }
  return variables;
}

std::optional<std::vector<Shown>> NativeValues::InFrame::locals_without_gdb() {
  if (!evaluator_ || !names_) return std::nullopt;
  const auto is_thread_local = [&](const std::string& name) {
    const std::optional<expr::Declaration> declared = names_.value().find(name);
    return declared && expr::thread_local_offset(declared->die);
  };
  if ((!owner_.inferior_.backend->finds_thread_locals() &&
       std::ranges::any_of(names_->locals(), is_thread_local)) ||
      !can_gdb_reach())
    return locals_one_by_one();
  if (view_ != nullptr || !is_slow_to_index(*machine_.module)) return std::nullopt;
  std::vector<Shown> variables;
  try {
    for (const std::string& name : names_->locals()) {
      const std::optional<expr::Declaration> declared = names_->find(name);
      if (!declared || declared->kind != expr::Declaration::Kind::local) return std::nullopt;
      Dwarf_Die die = declared->die;
      // Names such as __for_range and __PRETTY_FUNCTION__ are the compiler's.
      if (name.starts_with("__") && dwarf_tag(&die) != DW_TAG_formal_parameter) continue;
      const expr::Node node = parse(name);
      const expr::Value value = evaluator_->evaluate(node);
      const TypeKind kind = value.type().kind();
      if (value.is_foreign ||
          (has_more_in_gdb(value) && kind != TypeKind::pointer && kind != TypeKind::boolean))
        return std::nullopt;
      Shown& shown = variables.emplace_back(show(value, name));
      shown.name = name;
      shown.type = type_name(node, value);
    }
  } catch (const Error& error) {
    if (!is_about_the_value(error)) throw;
    return std::nullopt;
  }
  return variables;
}

std::vector<Shown> NativeValues::InFrame::locals_one_by_one() {
  std::vector<Shown> variables;
  for (const std::string& name : names_.value().locals()) {
    if (!name.starts_with("__"))
      variables.push_back(value_or_error(name, [&] { return evaluate(name); }));
  }
  return variables;
}

}  // namespace sonde
