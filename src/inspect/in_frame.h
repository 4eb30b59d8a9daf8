#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/cython.h"
#include "expr/fortran/evaluator.h"
#include "inspect/native_values.h"

namespace sonde {

// One evaluation, in its frame's language. gdb is set up for the frame only if something needs it.
class NativeValues::InFrame final : public expr::Host {
 public:
  InFrame(NativeValues& owner, const FrameRef& ref, expr::Mode mode, NativeFrame* view);

  Answer ask(const std::string& expression, bool may_run_code) override;
  std::string type_of(const std::string& expression, bool plain) override;
  // Through the back end, so that its watchpoints know the new value.
  void write(Address address, std::string_view bytes) override;
  std::optional<Address> function_named(const std::string& symbol) override;
  std::optional<Address> locate_thread_local(Dwarf_Die variable) override;

  [[nodiscard]] expr::Leftovers leftovers() const {
    return evaluator_ ? evaluator_->leftovers() : expr::Leftovers();
  }
  void clean_up(const expr::Leftovers& leftovers) { evaluator_.value().clean_up(leftovers); }
  std::optional<std::pair<Address, std::string>> number_in_fortran(const std::string& expression);
  values::Shown evaluate(const std::string& expression);
  std::string type_of(const std::string& expression);
  bool is_true(const std::string& condition);
  std::string for_gdb(const std::string& expression);
  std::vector<values::Shown> locals();

 private:
  // Nothing in another language, or where gdb must make a call.
  std::optional<expr::Node> in_fortran(const std::string& expression);
  // The user's pretty-printers serve the structures that Sonde has no formatter for.
  void apply_printers(values::Shown& shown, const expr::Value& value);
  // gdb would first index the whole of a large module. Nothing if some local needs it anyway.
  std::optional<std::vector<values::Shown>> locals_without_gdb();
  std::vector<values::Shown> locals_one_by_one();
  // A copy of threadIdx or one of its kind. The host thread's own is that of the kernel thread that
  // it is running, and the debug information has only those that the file uses.
  std::optional<Address> coordinates_in_core(std::string_view name);
  bool can_gdb_reach();
  void with_view(const std::function<void(NativeFrame&)>& use);
  expr::Node parse(const std::string& expression);
  // A Cython variable of a C type is assigned the number that Python has worked out.
  std::string with_number_assigned(const std::string& statement);
  values::Shown by_gdb(const std::string& expression, bool may_run_code);
  values::Shown in_python(const std::string& source);
  // A variable alone reads as it does in `locals`, where gdb names flags, symbols and base classes.
  static bool has_more_in_gdb(const expr::Value& value);
  std::string type_name(const expr::Node& node, const expr::Value& value);
  values::Shown show(const expr::Value& value, const std::string& expression);
  static values::Object whole_of(const values::Object& object);
  values::Shown show_pointer(const values::Object& pointer, const std::string& expression);
  values::Shown show_as_python(const expr::Value& value, const std::string& expression);

  NativeValues& owner_;
  FrameRef ref_;
  expr::Mode mode_;
  NativeFrame* view_;
  std::optional<bool> can_gdb_reach_;
  bool is_in_kernel_ = false;
  MachineFrame machine_;
  std::optional<expr::Names> names_;
  std::optional<expr::Evaluator> evaluator_;
  std::optional<expr::CythonScope> cython_;
  std::optional<expr::fortran::Scope> fortran_;
};

}  // namespace sonde
