#include "inspect/native_values.h"

#include <fmt/format.h>
#include <sys/uio.h>

#include <cerrno>
#include <cmath>
#include <exception>
#include <utility>

#include "base/brackets.h"
#include "base/error.h"
#include "base/text.h"
#include "inspect/in_frame.h"
#include "inspect/lane_copies.h"
#include "inspect/read_ahead.h"
#include "values/catalog.h"
#include "values/formatter.h"
#include "values/type_names.h"

namespace sonde {
namespace {

using expr::Mode;
using values::Shown;
using TypeKind = values::Type::Kind;

// A GPU's driver keeps the host off its addresses with pages that read as zeros through /proc.
bool is_forbidden(ProcessId process, Address address) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{reinterpret_cast<void*>(address), 1};  // NOLINT(*to-ptr)
  return process_vm_readv(process, &here, 1, &there, 1, 0) < 0 && errno == EFAULT;
}

// Nothing if the frame's debug information lacks it.
std::optional<values::Type> type_in(NativeFrame& view, const NativeValue& value) {
  const MachineFrame& frame = view.place().frame;
  values::Catalog* catalog = frame.module ? values::Catalog::of(*frame.module) : nullptr;
  if (catalog == nullptr || (!value.location && !value.address)) return std::nullopt;
  const Address pc = frame.module->in_file(frame.registers.code_address());
  const std::optional<values::Type> type = catalog->find(value.type, pc);
  return type ? type : catalog->find(view.plain_type(value), pc);
}

// gdb writes a float with as many digits as any could need: 0.100000001.
std::string with_fewest_digits(const NativeValue& value) {
  char* end = nullptr;
  const std::string_view type =
      std::string_view(value.type).substr(value.type.starts_with("const ") ? 6 : 0);
  const double number = std::strtod(value.text.c_str(), &end);
  if ((type != "float" && type != "double") || end == value.text.c_str() || *end != '\0' ||
      !std::isfinite(number))
    return value.text;
  return type == "float" ? fmt::format("{}", static_cast<float>(number))
                         : fmt::format("{}", number);
}

}  // namespace

NativeValues::NativeValues(Inferior& inferior, CodeRunner* runner)
    : inferior_(inferior),
      runner_(runner),
      temporaries_(inferior.memory),
      scene_{temporaries_, [&inferior] { return inferior.python(); },
             [&inferior] { return inferior.gpu_memory; },
             [this]() -> const std::vector<ModulePtr>& { return users_modules(); }} {
  scene_.lane_copies = [&inferior](Address local) { return lane_copies(inferior, local); };
  scene_.is_reserved = [&inferior](Address address, bool said_to_be_on_device) {
    // Under --check the CPU device forbids its pages too, but they hold the data.
    if (inferior.cpu_runtime() != nullptr && inferior.gpu_memory == nullptr) return false;
    if (expr::Temporaries::holds(address)) return false;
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

void NativeValues::release() {
  users_modules_.reset();
  temporaries_.clear();
}

void NativeValues::in_frame(const FrameRef& frame, Mode mode,
                            const std::function<void(InFrame&)>& use) {
  const auto run = [&](NativeFrame* view) {
    std::optional<InFrame> evaluation;
    const auto note_leftovers = [&] {
      if (evaluation && !evaluation->leftovers().blocks.empty())
        leftovers_.emplace_back(frame, evaluation->leftovers());
    };
    try {
      use(evaluation.emplace(*this, frame, mode, view));
    } catch (const Error& error) {
      note_leftovers();
      if (error.code() != ErrorCode::memory_fault) throw;
      expr::fail(error.cause());
    }
    note_leftovers();
  };
  // A kernel thread's threadIdx is in memory only for as long as its frame is set up.
  keeping_results([&] {
    if (inferior_.stack(frame.thread).frames.at(frame.index).shown.kind != FrameKind::device)
      return run(nullptr);
    inferior_.in_frame(frame, [&](NativeFrame& view) { run(&view); });
  });
}

void NativeValues::keeping_results(const std::function<void()>& use) {
  if (std::exchange(keeps_results_, true)) return use();
  std::exception_ptr failure;
  bool can_run_code = true;
  try {
    use();
  } catch (const Error& error) {
    failure = std::current_exception();
    can_run_code =
        error.code() != ErrorCode::program_gone && error.code() != ErrorCode::tracer_lost;
  } catch (...) {
    failure = std::current_exception();
  }
  keeps_results_ = false;
  for (const auto& each : std::exchange(leftovers_, {})) {
    if (can_run_code)
      in_frame(each.first, Mode::run, [&](InFrame& here) { here.clean_up(each.second); });
  }
  if (failure) std::rethrow_exception(failure);
}

Shown NativeValues::show(const FrameRef& frame, NativeFrame& view, const NativeValue& value) {
  const bool is_plain =
      value.child_count == 0 && !value.address && !contains(value.text, "<incomplete");
  const std::optional<values::Type> type = is_plain ? std::nullopt : type_in(view, value);
  Shown shown;
  if (type && type->kind() == TypeKind::pointer && value.address) {
    shown = values::show_pointer({&scene_, type->target(), *value.address}, value.expression);
    if (shown.text.empty()) shown.text = value.text;
  } else if (type && value.location) {
    // gdb gives the address of what a reference refers to.
    values::Object object{&scene_, type->kind() == TypeKind::reference ? type->target() : *type,
                          *value.location};
    if (value.type.ends_with('&')) object = object.most_derived();
    shown = values::show(object, value.expression);
    if (!values::is_formatted(object.type)) shown.text = value.text;
  } else {
    shown = {.text = with_fewest_digits(value),
             .expression = value.expression,
             .child_count = value.child_count,
             .indexed = value.indexed};
    shown.children = [this, frame, value](std::size_t start, std::size_t count) {
      std::vector<Shown> children;
      inferior_.in_frame(frame, [&](NativeFrame& later) {
        for (const NativeValue& child : later.children(value, start, count))
          children.push_back(show(frame, later, child));
      });
      return children;
    };
  }
  shown.name = value.name;
  shown.type = values::short_type_name(value.type);
  shown.address = value.address;
  return shown;
}

Shown NativeValues::evaluate(const FrameRef& frame, const std::string& expression,
                             bool may_run_code) {
  Shown shown;
  const bool is_kept = keeps_results_;
  in_frame(frame, may_run_code ? Mode::run : Mode::look, [&](InFrame& here) {
    shown = here.evaluate(expression);
    if (here.leftovers().has_result && !is_kept) read_ahead(shown);
  });
  if (!shown.object || !shown.children ||
      inferior_.stack(frame.thread).frames.at(frame.index).shown.kind != FrameKind::device) {
    return shown;
  }
  // Members are read later, and those of threadIdx need the frame to be set up again.
  shown.children = [this, frame, read = shown.children](std::size_t start, std::size_t count) {
    std::vector<Shown> children;
    inferior_.in_frame(frame, [&](NativeFrame& /*view*/) { children = read(start, count); });
    return children;
  };
  return shown;
}

Shown NativeValues::assign(const FrameRef& frame, const std::string& target,
                           const std::string& expression) {
  Shown shown;
  in_frame(frame, Mode::run, [&](InFrame& here) {
    const std::string value =
        trim(expression).starts_with('{') ? expression : "(" + expression + ")";
    shown = here.evaluate(fmt::format("({}) = {}", target, value));
  });
  // In Cython it may have been a statement of Python's, which has no value.
  if (shown.text.empty())
    return may_have_effects(target) ? Shown{.text = "<assigned>"} : evaluate(frame, target, true);
  if (!may_have_effects(target)) shown.expression = target;
  return shown;
}

std::string NativeValues::type_of(const FrameRef& frame, const std::string& expression) {
  std::string type;
  in_frame(frame, Mode::type_only, [&](InFrame& here) { type = here.type_of(expression); });
  return type;
}

bool NativeValues::is_true(const FrameRef& frame, const std::string& condition) {
  bool holds = false;
  in_frame(frame, Mode::run, [&](InFrame& here) { holds = here.is_true(condition); });
  return holds;
}

std::string NativeValues::for_gdb(const FrameRef& frame, const std::string& expression) {
  std::string text;
  in_frame(frame, Mode::look, [&](InFrame& here) { text = here.for_gdb(expression); });
  return text;
}

std::optional<std::pair<Address, std::string>> NativeValues::number_in_fortran(
    const FrameRef& frame, const std::string& expression) {
  std::optional<std::pair<Address, std::string>> place;
  in_frame(frame, Mode::look, [&](InFrame& here) { place = here.number_in_fortran(expression); });
  return place;
}

std::vector<Shown> NativeValues::locals(const FrameRef& frame) {
  std::vector<Shown> variables;
  in_frame(frame, Mode::look, [&](InFrame& here) { variables = here.locals(); });
  return variables;
}

}  // namespace sonde
