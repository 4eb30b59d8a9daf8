// A GPU, live or in a core, as its vendor's gdb shows it. Everything needs a halted process.
#pragma once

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
  int breakpoint = 0;  // gdb's number
  std::string description;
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
  // Null if that gdb is not the vendor's.
  static std::unique_ptr<VendorGdb> create(Vendor vendor, gdb::Client& client);

  explicit VendorGdb(gdb::Client& client) : client_(client) {}
  VendorGdb(const VendorGdb&) = delete;
  VendorGdb& operator=(const VendorGdb&) = delete;
  virtual ~VendorGdb() = default;

  [[nodiscard]] gdb::Client& client() const { return client_; }

  // For a live process, before it runs.
  virtual void prepare(bool precise_faults) = 0;
  // Returns the thread that faulted or, with no fault, any that there is.
  virtual DeviceHalt open_core(const std::string& path, const std::string& executable) = 0;
  // Nothing if the stop is an ordinary one of the host's.
  virtual std::optional<DeviceHalt> read_halt(const gdb::MiValue& stop) = 0;
  // What a line of gdb's output means to the user, if it says that kernels can't be debugged.
  [[nodiscard]] virtual DeviceTrouble trouble_in(std::string_view line) const = 0;

  virtual std::vector<ResidentKernel> kernels() = 0;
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
