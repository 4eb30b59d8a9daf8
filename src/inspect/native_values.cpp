#include "inspect/native_values.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <sys/uio.h>

#include <cerrno>
#include <cmath>
#include <exception>
#include <map>
#include <utility>

#include "backend/printers.h"
#include "base/brackets.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cpython/literals.h"
#include "expr/cython.h"
#include "expr/fortran/evaluator.h"
#include "expr/locations.h"
#include "inferior/openmp.h"
#include "inspect/lane_copies.h"
#include "inspect/python_evaluation.h"
#include "inspect/read_ahead.h"
#include "target/cython.h"
#include "target/thread_locals.h"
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

bool is_slow_to_index(Module& module) {
  constexpr Dwarf_Off large_debug_info = 4 << 20;
  Dwarf* dwarf = module.debug_info()->dwarf();
  for (Dwarf_Off end = 0;
       dwarf_nextcu(dwarf, end, &end, nullptr, nullptr, nullptr, nullptr) == 0;) {
    if (end > large_debug_info) return true;
  }
  return false;
}

// gdb's own gcore leaves zeros for a mapping that has a guard page in it. No real frame lies in a
// page of zeros, since it has a return address.
void require_stack_in_core(const Memory& core, const MachineFrame& frame) {
  using Page = std::array<char, 4096>;
  if (frame.cfa == 0 || core.try_read<Page>((frame.cfa - 1) & ~(sizeof(Page) - 1)) != Page{})
    return;
  expr::fail("the core has only zeros for this frame's stack",
             "Save cores with --save-core or Sonde's `gcore`.");
}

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

// One evaluation. gdb is set up for the frame only if something needs it.
class NativeValues::InFrame final : public expr::Host {
 public:
  InFrame(NativeValues& owner, const FrameRef& ref, Mode mode, NativeFrame* view)
      : owner_(owner), ref_(ref), mode_(mode), view_(view) {
    const Stack& stack = owner.inferior_.stack(ref.thread);
    const StackFrame& frame = stack.frames.at(ref.index);
    machine_ = stack.machine[frame.machine];
    is_in_kernel_ = frame.shown.kind == FrameKind::device;
    if (owner.inferior_.core) require_stack_in_core(owner.inferior_.memory, machine_);
    if (machine_.module)
      names_ = expr::Names::at(*machine_.module, machine_.registers.code_address(),
                               frame.inline_level, frame.shown.line);
    if (!names_) {
      fortran_ = expr::fortran::Scope::at(machine_, frame.inline_level, owner.temporaries_);
      if (!fortran_) return;
      fortran_->gdb = this;
      fortran_->callers = [&inferior = owner.inferior_, ref, first = frame.machine] {
        std::vector<MachineFrame> frames = stack_with_parents(inferior, ref.thread).machine;
        frames.erase(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(first));
        return frames;
      };
      return;
    }
    evaluator_.emplace(*names_, machine_, owner.scene_, owner.temporaries_, *this, mode);
    if (CythonMap::is_source(frame.shown.file)) cython_.emplace(*evaluator_, frame.shown.file);
  }

  Answer ask(const std::string& expression, bool may_run_code) override {
    if (const std::optional<Address> copy = coordinates_in_core(expression))
      return {"dim3", "", copy, expression};
    NativeValue value;
    with_view([&](NativeFrame& view) { value = view.evaluate(expression, may_run_code); });
    return {value.type, value.text, value.location,
            value.expression.empty() ? value.in_history : expression};
  }

  std::string type_of(const std::string& expression, bool plain) override {
    std::string text;
    with_view([&](NativeFrame& view) {
      text = plain ? view.plain_type({.expression = expression}) : view.type_of(expression);
    });
    return text;
  }

  // Through the back end, so that its watchpoints know the new value.
  void write(Address address, std::string_view bytes) override {
    owner_.inferior_.change_memory({address, address + bytes.size()}, [&] {
      with_view([&](NativeFrame& view) { view.write(address, bytes); });
    });
  }

  std::optional<Address> function_named(const std::string& symbol) override {
    const ElfFile* own = machine_.module->file();
    if (const auto address = own->any_symbol(symbol)) return machine_.module->loaded(*address);
    // A sanitizer's or an allocator's `operator delete` replaces the standard library's.
    std::optional<Address> standard;
    for (const ModulePtr& module : owner_.inferior_.modules().all()) {
      const std::optional<Address> address = module->exported(symbol);
      if (!address) continue;
      if (!starts_with_one_of(base_name(module->path()), {"libstdc++", "libc++"})) return address;
      standard = standard.value_or(*address);
    }
    return standard;
  }

  std::optional<Address> locate_thread_local(Dwarf_Die variable) override {
    Inferior& inferior = owner_.inferior_;
    if (inferior.backend->finds_thread_locals()) return std::nullopt;
    const ThreadRef thread = inferior.with_kernel(ref_.thread);
    const std::string symbol = expr::linker_name_of(variable);
    const std::optional<std::uint64_t> offset = expr::thread_local_offset(variable);
    if (const std::optional<Address> copy = coordinates_in_core(symbol)) return copy;
    const ThreadId host = is_in_kernel_ && thread.kernel ? inferior.locate(*thread.kernel).host
                                                         : inferior.launcher_of(thread);
    const std::optional<Address> address =
        thread_local_address(*machine_.module, machine_.module == inferior.modules().executable(),
                             inferior.registers(host).thread_pointer, symbol, offset);
    if (!address && offset && inferior.core)
      expr::fail("the core doesn't show where this thread keeps that variable");
    return address;
  }

  [[nodiscard]] expr::Leftovers leftovers() const {
    return evaluator_ ? evaluator_->leftovers() : expr::Leftovers();
  }

  void clean_up(const expr::Leftovers& leftovers) { evaluator_.value().clean_up(leftovers); }

  std::optional<std::pair<Address, std::string>> number_in_fortran(const std::string& expression) {
    using expr::fortran::Category;
    if (!fortran_) return std::nullopt;
    const expr::fortran::Datum datum =
        expr::fortran::Evaluator(*fortran_, mode_).evaluate(expr::fortran::parse(expression));
    require_value(datum, expression);
    if (expr::Temporaries::holds(datum.address))
      expr::fail(fmt::format("{} is not a place in memory", expression));
    const bool is_whole =
        datum.category == Category::integer || datum.category == Category::logical;
    if (!datum.axes.empty() || (!is_whole && datum.category != Category::real))
      expr::fail(fmt::format("{} is not one integer, real or logical", expression),
                 "Watch one element or component, or z%re.");
    if (!is_whole)
      return std::pair(datum.address, std::string(datum.size == 4 ? "float" : "double"));
    return std::pair(datum.address, std::string(datum.size == 8   ? "long"
                                                : datum.size == 4 ? "int"
                                                : datum.size == 2 ? "short"
                                                                  : "signed char"));
  }

  Shown evaluate(const std::string& expression) {
    if (const std::optional<expr::Node> node = in_fortran(expression)) {
      const expr::fortran::Datum datum = expr::fortran::Evaluator(*fortran_, mode_).evaluate(*node);
      return expr::fortran::show(owner_.scene_, *fortran_, datum,
                                 node->kind == expr::Node::Kind::assignment ? "" : expression);
    }
    if (cython_) {
      const std::string source = with_number_assigned(expression);
      const std::optional<expr::Value> value = cython_->evaluate(source);
      Shown shown = value ? show_as_python(*value, expression) : in_python(source);
      if (evaluator_->had_effects()) shown.expression.clear();
      return shown;
    }
    if (!evaluator_) return by_gdb(expression, mode_ == Mode::run);
    const expr::Node node = parse(expression);
    const expr::Value value = evaluator_->evaluate(node);
    const bool is_variable = node.kind == expr::Node::Kind::name && value.spelling == node.text;
    if (is_variable && has_more_in_gdb(value) && can_gdb_reach()) return by_gdb(expression, false);
    Shown shown = show(value, evaluator_->had_effects() ? "" : expression);
    apply_printers(shown, value);
    if (is_variable) shown.type = type_name(node, value);
    return shown;
  }

  std::string type_of(const std::string& expression) {
    if (in_fortran(expression)) return evaluate(expression).type;
    if (cython_) return evaluate(expression).type;
    if (!evaluator_) return type_of(expression, false);
    const expr::Node node = parse(expression);
    return type_name(node, evaluator_->evaluate(node));
  }

  bool is_true(const std::string& condition) {
    if (const std::optional<expr::Node> node = in_fortran(condition))
      return expr::fortran::Evaluator(*fortran_, mode_).holds(*node);
    if (fortran_) return !expr::is_one_of(by_gdb(condition, true).text, ".FALSE. 0");
    if (cython_) {
      const std::string test = fmt::format("not ({})", condition);
      const std::optional<expr::Value> value = cython_->evaluate(test);
      return value ? !evaluator_->truth(*value) : in_python(test).text == "False";
    }
    if (evaluator_) return evaluator_->holds(parse(condition));
    bool holds = false;
    with_view([&](NativeFrame& view) { holds = view.is_true(condition); });
    return holds;
  }

  std::string for_gdb(const std::string& expression) {
    if (!evaluator_) return expression;
    const std::optional<expr::Value> value =
        cython_ ? cython_->evaluate(expression) : evaluator_->evaluate(parse(expression));
    if (!value || (!value->is_place && !value->array))
      expr::fail(fmt::format("{} is not a place in memory", expression));
    return evaluator_->spell(*value);
  }

  std::vector<Shown> locals() {
    std::vector<Shown> variables;
    for (const std::string& name : fortran_ ? fortran_->locals() : std::vector<std::string>()) {
      try {
        variables.push_back(
            expr::fortran::show(owner_.scene_, *fortran_, fortran_->variable(name), name));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::evaluation && error.code() != ErrorCode::memory_fault) throw;
        variables.push_back({.text = "<" + error.cause() + ">"});
      }
      variables.back().name = name;
    }
    if (fortran_) return variables;
    if (!cython_) {
      if (std::optional<std::vector<Shown>> own = locals_without_gdb()) return std::move(*own);
      with_view([&](NativeFrame& view) {
        for (const NativeValue& value : view.locals())
          variables.push_back(owner_.show(ref_, view, value));
      });
      return variables;
    }
    for (const auto& [name, value] : cython_->locals()) {
      try {
        variables.push_back(show(evaluator_->settle(value), name));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::evaluation) throw;
        variables.push_back({.text = "<" + error.cause() + ">"});
      }
      variables.back().name = name;
    }
    return variables;
  }

 private:
  // Nothing in another language, or where gdb must make a call.
  std::optional<expr::Node> in_fortran(const std::string& expression) {
    if (!fortran_) return std::nullopt;
    expr::Node node = expr::fortran::parse(expression);
    return expr::fortran::needs_gdb(node, *fortran_) ? std::nullopt
                                                     : std::optional(std::move(node));
  }

  // The user's pretty-printers serve the structures that Sonde has no formatter for.
  void apply_printers(Shown& shown, const expr::Value& value) {
    if (printer_files().empty() || cython_ || !value.is_in_memory() ||
        value.object.scene == nullptr || value.type().kind() != TypeKind::record ||
        values::is_formatted(value.type()))
      return;
    shown.text = ask(evaluator_.value().spell(value), false).text;
  }

  // gdb would first index the whole of a large module. Nothing if some local needs it anyway.
  std::optional<std::vector<Shown>> locals_without_gdb() {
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
      if (error.code() != ErrorCode::evaluation && error.code() != ErrorCode::memory_fault) throw;
      return std::nullopt;
    }
    return variables;
  }

  std::vector<Shown> locals_one_by_one() {
    std::vector<Shown> variables;
    for (const std::string& name : names_.value().locals()) {
      if (name.starts_with("__")) continue;
      try {
        variables.push_back(evaluate(name));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::evaluation && error.code() != ErrorCode::memory_fault) throw;
        variables.push_back({.text = "<" + error.cause() + ">"});
      }
      variables.back().name = name;
    }
    return variables;
  }

  // A copy of threadIdx or one of its kind. The host thread's own is that of the kernel thread that
  // it is running, and the debug information has only those that the file uses.
  std::optional<Address> coordinates_in_core(std::string_view name) {
    if (!owner_.inferior_.core || !is_in_kernel_) return std::nullopt;
    const KernelThread own = owner_.inferior_.with_kernel(ref_.thread).kernel.value();
    const std::map<std::string_view, Coordinates> all = {{"threadIdx", own.thread},
                                                         {"blockIdx", own.block},
                                                         {"blockDim", own.launch.block},
                                                         {"gridDim", own.launch.grid}};
    const auto found = all.find(name);
    if (found == all.end()) return std::nullopt;
    return owner_.temporaries_.add(
        {reinterpret_cast<const char*>(&found->second), sizeof(Coordinates)});
  }

  bool can_gdb_reach() {
    if (!can_gdb_reach_ && owner_.inferior_.core)
      with_view([&](NativeFrame& view) { can_gdb_reach_ = view.is_reachable(); });
    return can_gdb_reach_.value_or(true);
  }

  void with_view(const std::function<void(NativeFrame&)>& use) {
    const auto run = [&] { view_ != nullptr ? use(*view_) : owner_.inferior_.in_frame(ref_, use); };
    mode_ == Mode::run&& owner_.runner_ != nullptr ? owner_.runner_->with_calls(run) : run();
  }

  expr::Node parse(const std::string& expression) {
    expr::Names& names = names_.value();
    return expr::parse(expression, names.language(),
                       [&](const std::string& name) { return names.meaning_of(name); });
  }

  // A Cython variable of a C type is assigned the number that Python has worked out.
  std::string with_number_assigned(const std::string& statement) {
    const std::optional<Assignment> parts = cut_assignment(statement);
    expr::CythonScope& scope = cython_.value();
    if (!parts || !scope.is_in_c(parts->target) || scope.is_in_c(statement)) return statement;
    const Shown number = in_python(std::string(parts->value));
    std::string simpler = fmt::format("{} {} {}", parts->target, parts->sign, number.text);
    if (!scope.is_in_c(simpler))
      expr::fail(fmt::format("a C variable can't be given {}", number.text));
    return simpler;
  }

  Shown by_gdb(const std::string& expression, bool may_run_code) {
    Shown shown;
    with_view([&](NativeFrame& view) {
      shown = owner_.show(ref_, view, view.evaluate(expression, may_run_code));
    });
    return shown;
  }

  Shown in_python(const std::string& source) {
    if (mode_ != Mode::run || owner_.runner_ == nullptr)
      throw WouldRunCode("that would run code in the program");
    const std::string request = cython_.value().request_for(source);
    const std::vector<StackFrame>& frames = owner_.inferior_.stack(ref_.thread).frames;
    const auto caller =
        std::find_if(frames.begin() + static_cast<std::ptrdiff_t>(ref_.index), frames.end(),
                     [](const StackFrame& each) { return each.python.has_value(); });
    const std::optional<Shown> result =
        caller == frames.end()
            ? std::nullopt
            : evaluate_in_python(owner_.inferior_, *owner_.runner_, owner_.scene_, ref_.thread,
                                 caller->python.value().depth, request, "");
    if (!result)
      expr::fail("Python can't safely run where the program has stopped",
                 "Variables, and expressions of C values, can still be read.");
    return *result;
  }

  // A variable alone reads as it does in `locals`, where gdb names flags, symbols and base classes.
  static bool has_more_in_gdb(const expr::Value& value) {
    if (!value.is_in_memory() || values::is_formatted(value.type())) return false;
    return value.type().kind() != TypeKind::floating &&
           (!expr::is_integer(value.type()) || value.type().size() == 1 ||
            value.type().kind() == TypeKind::enumeration);
  }

  std::string type_name(const expr::Node& node, const expr::Value& value) {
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

  Shown show(const expr::Value& value, const std::string& expression) {
    Shown shown;
    const values::Object& object = value.object;
    if (value.array) {
      shown = values::show(owner_.scene_, *value.array, expression);
      if (value.array->shape.empty())
        shown.text = values::elements_text(owner_.scene_, *value.array);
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

  static values::Object whole_of(const values::Object& object) {
    return object.memory().try_read<Address>(object.address) ? object.most_derived() : object;
  }

  Shown show_pointer(const values::Object& pointer, const std::string& expression) {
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

  Shown show_as_python(const expr::Value& value, const std::string& expression) {
    Shown shown = show(value, expression);
    if (shown.text == "true" || shown.text == "false")
      shown.text = shown.text == "true" ? "True" : "False";
    const bool is_real = !value.array && !value.is_foreign &&
                         value.type().kind() == TypeKind::floating &&
                         value.type().size() <= sizeof(double);
    if (is_real)
      shown.text =
          cpython::float_literal(static_cast<double>(evaluator_.value().number(value).real));
    return shown;
  }

  NativeValues& owner_;
  FrameRef ref_;
  Mode mode_;
  NativeFrame* view_;
  std::optional<bool> can_gdb_reach_;
  bool is_in_kernel_ = false;
  MachineFrame machine_;
  std::optional<expr::Names> names_;
  std::optional<expr::Evaluator> evaluator_;
  std::optional<expr::CythonScope> cython_;
  std::optional<expr::fortran::Scope> fortran_;
};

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
