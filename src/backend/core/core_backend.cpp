#include "backend/core/core_backend.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

// Such as that of a kernel thread that is waiting. Sonde reads its variables without gdb.
class UnreachableFrame final : public NativeFrame {
 public:
  explicit UnreachableFrame(FramePlace place) : place_(std::move(place)) {}

  [[nodiscard]] const FramePlace& place() const override { return place_; }
  [[nodiscard]] bool is_reachable() const override { return false; }
  NativeValue evaluate(const std::string& /*expression*/, bool /*may_run_code*/) override {
    refuse();
  }
  bool is_true(const std::string& /*condition*/) override { refuse(); }
  std::string type_of(const std::string& /*expression*/) override { refuse(); }
  void write(Address /*address*/, std::string_view /*bytes*/) override { refuse_on_core(); }
  std::string plain_type(const NativeValue& /*value*/) override { return {}; }
  std::vector<NativeValue> locals() override { refuse(); }
  std::vector<NativeValue> children(const NativeValue& /*parent*/, std::size_t /*start*/,
                                    std::size_t /*count*/) override {
    refuse();
  }
  std::optional<int> watch(const std::string& /*expression*/, WatchAccess /*access*/) override {
    refuse_on_core();
  }
  std::string run_command(const std::string& /*command*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw Error(ErrorCode::evaluation, "that needs gdb, which can't reach this frame in the core",
                "It can be read in a live session.");
  }

  FramePlace place_;
};

}  // namespace

gdb::Client& CoreBackend::client() {
  if (!gdb_) {
    auto started = std::make_unique<gdb::GdbBackend>(gdb::Client::find_gdb());
    // With libthread_db and no executable, a thread-local variable would crash gdb.
    started->client().run("-gdb-set libthread-db-search-path /dev/null");
    started->client().run(gdb::console_command("core-file " + path_)).checked();
    started->client().run("-gdb-set backtrace past-main on");
    gdb_ = std::move(started);
  }
  return gdb_->client();
}

void CoreBackend::add_symbols(const ModulePtr& module) {
  if (!module || module->file() == nullptr || module->is_replaced() ||
      !added_.insert(module).second)
    return;
  const std::string debug_file = is_glue_(*module) ? "" : module->file()->debug_file();
  for (const std::string& path : {module->path(), debug_file}) {
    if (!path.starts_with('/')) continue;
    client().run(gdb::console_command(fmt::format(
        "add-symbol-file {} -o {:#x}", gdb::mi_quote(path), module->loaded(Address{0}))));
  }
}

// A thread of a core can't borrow a frame's registers. So gdb unwinds to the frame by itself, and
// is given the libraries on the way.
std::unique_ptr<NativeFrame> CoreBackend::frame(FramePlace place, Memory& memory,
                                                const Modules& modules) {
  gdb::Client& gdb = client();
  gdb_->load_printers();
  const Registers wanted = place.frame.registers;
  std::size_t real_frames = 0;
  for (const MachineFrame& each : unwind(memory, modules, registers(place.thread).general)) {
    add_symbols(each.module);
    ++real_frames;
    if (each.registers.sp() == wanted.sp()) break;
  }
  // gdb counts inlined calls as frames too. They share the pc and the sp of their real frame.
  constexpr std::size_t deepest_inlining = 32;
  const std::string option = gdb_->thread_option(place.thread);
  const gdb::Answer frames =
      gdb.run(fmt::format("-stack-list-frames {} 0 {}", option, real_frames * deepest_inlining));
  for (const gdb::MiValue& each : frames.fields["stack"].items) {
    if (parse_hex(each["addr"].text) != wanted.pc()) continue;
    const auto level = static_cast<std::size_t>(each["level"].number());
    const gdb::Answer sp = gdb.run(fmt::format(
        "-data-evaluate-expression {} --frame {} --language c (long)$sp", option, level));
    if (parse_integer(sp.fields["value"].text) != static_cast<std::int64_t>(wanted.sp())) continue;
    return gdb_->frame({.thread = place.thread,
                        .frame = place.frame,
                        .is_innermost = true,
                        .inline_level = level + place.inline_level},
                       memory, modules);
  }
  return std::make_unique<UnreachableFrame>(std::move(place));
}

}  // namespace sonde
