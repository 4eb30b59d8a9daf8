// A GPU, live or in a core, as its vendor's gdb shows it. Everything needs a halted process.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/gdb/client.h"
#include "base/descriptor.h"
#include "device/choice.h"
#include "model/kernel.h"

namespace sonde {

struct DeviceHalt {
  enum class Kind {
    breakpoint,
    stepped,
    fault,
    failed_call,  // of the runtime, on a host thread
    interrupted,
    unexplained,  // as at a kernel's entry
  };
  Kind kind = Kind::unexplained;
  std::optional<KernelThread> thread;
  Address pc = 0;
  std::string description;
  std::uint64_t hit_lanes = 0;  // those whose condition holds, if gdb says
  Address fault_pc = 0;         // a warp runs on past the instruction that faults, and may end
  bool is_imprecise = false;    // the warp may have run on, and gdb doesn't know from where
  bool is_assertion = false;    // the driver prints its text once the GPU is resumed
};

// The lanes of one warp that are at its pc.
struct ActiveWarp {
  KernelThread first;  // lane 0, which need not be among them
  std::uint64_t lanes = 0;
  Address pc = 0;
  bool has_reported = false;  // gdb has named this warp, and these are the lanes that hit

  [[nodiscard]] std::vector<KernelThread> threads() const;
};

// Threads of one block that follow one another, and are at one line.
struct ThreadSpan {
  Coordinates block{};
  Coordinates first{};
  Coordinates last{};
  std::size_t count = 0;
  std::string file;
  int line = 0;
  bool active = true;  // or else its wave is in a branch that it did not take
};

struct ResidentKernel {
  Launch launch;
  std::vector<ThreadSpan> threads;
};

struct DeviceTrouble {
  std::string message;    // for the user; empty if there is no trouble
  bool is_fatal = false;  // gdb will never report another stop
};

class VendorGdb {
 public:
  using SourceFilter = std::function<bool(const std::string& file, int line)>;

  // Null if that gdb is not the vendor's.
  static std::unique_ptr<VendorGdb> create(Vendor vendor, gdb::Client& client);

  explicit VendorGdb(gdb::Client& client) : client_(client) {}
  VendorGdb(const VendorGdb&) = delete;
  VendorGdb& operator=(const VendorGdb&) = delete;
  virtual ~VendorGdb() = default;

  [[nodiscard]] gdb::Client& client() const { return client_; }

  // For a live process, before it runs.
  virtual void prepare(bool precise_faults) = 0;
  // Before each resume. `has_sites`: gdb has breakpoints that need the GPU's or its runtime's
  // symbols.
  virtual void prepare_to_resume(bool /*has_sites*/) {}
  // As the GPU runs.
  virtual void forget_stop() {}
  // Returns the thread that faulted or, with no fault, any that there is.
  virtual DeviceHalt open_core(const std::string& path, const std::string& executable) = 0;
  // Nothing if the stop is an ordinary one of the host's.
  virtual std::optional<DeviceHalt> read_halt(const gdb::MiValue& stop) = 0;
  // For a halt at a breakpoint: the warps that may have hit one, with the halt's own first.
  virtual std::vector<ActiveWarp> warps_at_breakpoints(const DeviceHalt& halt) = 0;
  // What a line of gdb's output means to the user, if it says that kernels can't be debugged.
  [[nodiscard]] virtual DeviceTrouble trouble_in(std::string_view line) const = 0;

  virtual std::vector<ResidentKernel> kernels() = 0;
  virtual bool has_kernels() = 0;
  // Whether it has started and not ended.
  virtual bool has_thread(const KernelThread& thread) = 0;
  // An active thread at a line that the filter accepts.
  virtual std::optional<KernelThread> first_thread_in(const SourceFilter& is_wanted);
  // What the user must know of that launch's coordinates, if anything.
  [[nodiscard]] virtual std::string caveat_for(const Launch& /*launch*/) const { return {}; }
  // What may be the first `size` bytes of the kernel's parameters: a copy from each place where
  // some GPU has them.
  virtual std::vector<std::string> parameter_bytes(const Launch& /*launch*/, std::size_t /*size*/) {
    return {};
  }
  // Whether gdb can test the condition by itself, and an expression as it must be given to gdb.
  [[nodiscard]] virtual bool can_test(std::string_view /*condition*/) const { return true; }
  [[nodiscard]] virtual std::string translate(const std::string& expression,
                                              const KernelThread& /*thread*/) const {
    return expression;
  }
  // Makes the next commands mean that thread and frame, given the options that this returns.
  // Throws unless gdb confirms the thread.
  virtual std::string select(const KernelThread& thread, std::size_t level) = 0;
  // Leaves gdb looking at a host thread, if a stop or `select` had moved it.
  void leave();
  // The value as it lies in memory. `options` are from `select`.
  std::string bytes_of(const std::string& expression, const std::string& options);
  // Whichever thread gdb is looking at. Throws ErrorCode::evaluation unless all of it is there.
  std::string read_global(Address address, std::size_t size);
  // Throws if the selected thread can't be stepped.
  virtual void check_can_step() {}

  // False if each kernel needs a breakpoint of its own instead.
  virtual bool stop_at_entries(bool wanted) = 0;
  // False if this gdb can't.
  virtual bool stop_at_failed_calls(bool wanted) = 0;

 protected:
  // The kinds of stop that both vendors report as any gdb does.
  static DeviceHalt plain_halt(const gdb::MiValue& stop);
  [[noreturn]] static void refuse_thread(const KernelThread& thread);

  [[nodiscard]] virtual std::string_view global_byte_type() const = 0;

  bool selected_ = true;  // an attach ends in a kernel thread, if there is one

 private:
  gdb::Client& client_;
  Descriptor dump_file_;
};

// "(1,0,0)" or "[1,0,0]". Nothing for anything else.
std::optional<Coordinates> parse_coordinates(std::string_view text);

}  // namespace sonde
