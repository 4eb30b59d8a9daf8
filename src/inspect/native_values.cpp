#include "inspect/native_values.h"

#include <fmt/core.h>
#include <sys/uio.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "inspect/cython_variables.h"
#include "values/catalog.h"
#include "values/formatter.h"
#include "values/type_names.h"

namespace sonde {
namespace {

using values::Shown;
using TypeKind = values::Type::Kind;

bool may_have_paths(std::string_view expression) {
  return expression.find_first_of("[*@\"") != std::string_view::npos ||
         contains(expression, "->") || contains(expression, "()");
}

// The first `sign` outside brackets and strings.
std::size_t find_outermost(std::string_view text, std::string_view sign) {
  for (std::size_t at = 0; at < text.size();) {
    if (text.substr(at).starts_with(sign)) return at;
    at = contains("([{\"'", text.substr(at, 1)) ? values::end_of_group(text, at) : at + 1;
  }
  return std::string_view::npos;
}

// The ':' that answers a '?' just before `text`.
std::size_t find_else(std::string_view text) {
  int open = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (text.substr(at).starts_with("::")) {
      at += 2;
      continue;
    }
    if (text[at] == '?') ++open;
    if (text[at] == ':' && open-- == 0) return at;
    at = contains("([{\"'", text.substr(at, 1)) ? values::end_of_group(text, at) : at + 1;
  }
  return std::string_view::npos;
}

// Sonde follows an expression's paths before gdb sees it, so the guard in
// `!v.empty() && v.back() > 0` has to be asked first.
bool holds_in_order(std::string_view text, const std::function<bool(std::string_view)>& holds) {
  text = trim(text);
  if (text.starts_with('(') && values::end_of_group(text, 0) == text.size())
    return holds_in_order(text.substr(1, text.size() - 2), holds);
  if (text.starts_with("!(") && values::end_of_group(text, 1) == text.size())
    return !holds_in_order(text.substr(1), holds);
  if (const std::size_t question = find_outermost(text, "?"); question != std::string_view::npos) {
    const std::string_view choices = text.substr(question + 1);
    const std::size_t colon = find_else(choices);
    if (colon == std::string_view::npos) return holds(text);
    const bool first = holds_in_order(text.substr(0, question), holds);
    return holds_in_order(first ? choices.substr(0, colon) : choices.substr(colon + 1), holds);
  }
  for (const std::string_view sign : {"||", "&&"}) {
    const std::size_t at = find_outermost(text, sign);
    if (at == std::string_view::npos) continue;
    const bool left = holds_in_order(text.substr(0, at), holds);
    return left == (sign == "||") ? left : holds_in_order(text.substr(at + 2), holds);
  }
  return holds(text);
}

// A GPU's driver keeps the host off its addresses with pages that read as zeros through /proc.
bool is_forbidden(ProcessId process, Address address) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{reinterpret_cast<void*>(address), 1};  // NOLINT(*to-ptr)
  return process_vm_readv(process, &here, 1, &there, 1, 0) < 0 && errno == EFAULT;
}

}  // namespace

NativeValues::NativeValues(Inferior& inferior)
    : inferior_(inferior),
      scene_{inferior.memory, [&inferior] { return inferior.python(); },
             [&inferior] { return inferior.gpu_memory; },
             [this]() -> const std::vector<ModulePtr>& { return users_modules(); }} {
  scene_.is_reserved = [&inferior](Address address, bool said_to_be_on_device) {
    // Under --check the CPU device forbids its pages too, but they hold the data.
    if (inferior.cpu_runtime() != nullptr && inferior.gpu_memory == nullptr) return false;
    // A core doesn't say which pages were forbidden.
    return inferior.core ? said_to_be_on_device && inferior.cpu_runtime() == nullptr
                         : is_forbidden(inferior.id, address);
  };
}

const std::vector<ModulePtr>& NativeValues::users_modules() {
  if (!users_modules_) {
    users_modules_ = inferior_.modules().all();
    std::erase_if(*users_modules_,
                  [&](const ModulePtr& each) { return !inferior_.user_code.may_be_users(*each); });
  }
  return *users_modules_;
}

values::Operand NativeValues::operand_of(NativeFrame& view, const NativeValue& value) {
  const MachineFrame& frame = view.place().frame;
  values::Catalog* catalog = frame.module ? values::Catalog::of(*frame.module) : nullptr;
  if (catalog == nullptr || (!value.location && !value.address)) return {};
  const Address pc = frame.module->in_file(frame.registers.code_address());
  std::optional<values::Type> type = catalog->find(value.type, pc);
  if (!type) type = catalog->find(view.plain_type(value), pc);
  if (!type) return {};
  if (type->kind() == TypeKind::pointer && value.address) {
    return {.pointee = values::Object{&scene_, type->target(), *value.address}};
  }
  if (!value.location) return {};
  // gdb gives the address of what a reference refers to.
  const values::Type own = type->kind() == TypeKind::reference ? type->target() : *type;
  const values::Object object{&scene_, own, *value.location};
  return {.object = value.type.ends_with('&') ? object.most_derived() : object};
}

Shown NativeValues::show(const FrameRef& frame, NativeFrame& view, const NativeValue& value) {
  const bool is_plain =
      value.child_count == 0 && !value.address && !contains(value.text, "<incomplete");
  const values::Operand operand = is_plain ? values::Operand{} : operand_of(view, value);
  Shown shown;
  if (operand.object) {
    shown = values::show(*operand.object, value.expression);
    if (!values::is_formatted(operand.object->type)) shown.text = value.text;
  } else if (operand.pointee) {
    shown = values::show_pointer(*operand.pointee, value.expression);
    if (shown.text.empty()) shown.text = value.text;
  } else {
    shown = {.text = value.text,
             .expression = value.expression,
             .child_count = value.child_count,
             .indexed = value.indexed};
    shown.children = [this, frame, value](std::size_t start, std::size_t count) {
      std::vector<Shown> children;
      inferior_.in_frame(frame, [&](NativeFrame& later) {
        for (const NativeValue& child : later.children(value, start, count)) {
          children.push_back(show(frame, later, child));
        }
      });
      return children;
    };
  }
  shown.name = value.name;
  shown.type = values::short_type_name(value.type);
  shown.address = value.address;
  return shown;
}

values::Resolved NativeValues::resolve(NativeFrame& view, const std::string& expression,
                                       bool may_run_code) {
  if (!may_have_paths(expression)) return {expression};
  const auto value_of = [&](const std::string& part) { return evaluate({}, view, part, false); };
  const values::Evaluator evaluator{
      .operand = [&](const std::string& root) -> values::Operand {
        try {
          const bool is_group = root.starts_with('(');
          const values::Resolved inner =
              resolve(view, is_group ? root.substr(1, root.size() - 2) : root, false);
          if (inner.whole) {
            values::Operand whole = *inner.whole;
            whole.is_resolved = true;
            return whole;
          }
          return operand_of(view, view.evaluate(inner.expression, false));
        } catch (const Error& error) {
          if (error.code() != ErrorCode::evaluation) throw;
          return {};  // a type's name, or a call
        }
      },
      .number =
          [&](std::string_view part) {
            if (const auto literal = parse_integer(trim(part))) return *literal;
            const std::string text = value_of(fmt::format("(long)({})", part)).text;
            if (const auto number = parse_integer(text)) return *number;
            throw Error(ErrorCode::evaluation, fmt::format("{} is {}, not a number", part, text));
          },
      .text = [&](const std::string& part) { return value_of(part).text; }};
  try {
    return values::resolve_paths(expression, scene_, evaluator);
  } catch (const WouldRunCode&) {
    if (!may_run_code) throw;
    return {expression};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unsupported) return {expression};
    if (error.code() == ErrorCode::memory_fault) throw Error(ErrorCode::evaluation, error.cause());
    throw;
  }
}

Shown NativeValues::evaluate(const FrameRef& frame, NativeFrame& view,
                             const std::string& expression, bool may_run_code) {
  const values::Resolved resolved = resolve(view, expression, may_run_code);
  if (!resolved.whole) {
    NativeValue value = view.evaluate(resolved.expression, may_run_code);
    if (!value.expression.empty()) value.expression = expression;
    return show(frame, view, value);
  }
  const values::Operand& whole = *resolved.whole;
  if (whole.object) return values::show(*whole.object, expression);
  if (!whole.array) {
    const bool is_flag = trim(expression).ends_with("empty()");
    const std::size_t number = whole.number.value_or(0);
    return {.text = is_flag ? fmt::format("{}", number != 0) : std::to_string(number),
            .type = is_flag ? "bool" : "std::size_t",
            .expression = expression};
  }
  Shown shown = values::show(scene_, *whole.array, expression);
  if (whole.array->shape.empty()) shown.text = values::elements_text(scene_, *whole.array);
  shown.type = whole.array->element.name;
  return shown;
}

Shown NativeValues::evaluate(const FrameRef& frame, const std::string& expression,
                             bool may_run_code) {
  Shown shown;
  inferior_.in_frame(frame, [&](NativeFrame& view) {
    shown = evaluate(frame, view, as_in_c(inferior_, frame, view, expression), may_run_code);
  });
  return shown;
}

std::string NativeValues::for_gdb(const FrameRef& frame, NativeFrame& view,
                                  const std::string& expression) {
  return resolve(view, "(" + as_in_c(inferior_, frame, view, expression) + ")", false).expression;
}

bool NativeValues::is_true(const FrameRef& frame, const std::string& written) {
  std::optional<bool> holds;
  inferior_.in_frame(frame, [&](NativeFrame& view) {
    const std::string condition = as_in_c(inferior_, frame, view, written);
    // Most conditions are plain C, and are asked many times.
    holds = view.is_true_without_calls(condition);
    if (holds) return;
    holds = holds_in_order(condition, [&](std::string_view part) {
      return view.is_true(resolve(view, fmt::format("!!({})", part), true).expression);
    });
  });
  return holds.value_or(false);
}

std::vector<Shown> NativeValues::locals(const FrameRef& frame) {
  const bool in_cython = is_cythons(inferior_, frame);
  std::vector<Shown> variables;
  inferior_.in_frame(frame, [&](NativeFrame& view) {
    for (const NativeValue& value : in_cython ? cython_locals(view) : view.locals())
      variables.push_back(show(frame, view, value));
  });
  return in_cython ? as_in_cython(std::move(variables)) : variables;
}

}  // namespace sonde
