#include "control/core_process.h"

#include "base/error.h"
#include "control/saved_core.h"
#include "control/stop_reasons.h"
#include "device/gpu/gpu_core.h"
#include "hangs/diagnosis.h"
#include "inferior/open_core.h"

namespace sonde {
namespace {

// A GPU's core doesn't say which process it was.
constexpr ProcessId unknown_process = 1;

// The host, for a GPU's core that is opened alone.
class AbsentHost final : public Backend {
 public:
  std::vector<ThreadId> threads() override { refuse(); }
  const ThreadRegisters& registers(ThreadId /*thread*/) override { refuse(); }
  std::unique_ptr<NativeFrame> frame(FramePlace /*place*/, Memory& /*memory*/,
                                     const Modules& /*modules*/) override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    throw Error(ErrorCode::wrong_state, "a GPU's core holds nothing of the host",
                "Open both: sonde core HOST_CORE --gpu-core GPU_CORE");
  }
};

CoreProcess without_host(SessionState& session, const std::string& path) {
  auto memory = std::make_unique<DeviceMemory>([](Address, std::size_t) { return std::string(); });
  Modules modules({}, {}, *memory);
  auto inferior = std::make_unique<Inferior>(unknown_process, session.user_code, std::move(memory),
                                             std::move(modules), "");
  inferior->core = {.command = path};
  inferior->backend = std::make_unique<AbsentHost>();
  return {std::make_shared<Process>(session, std::move(inferior))};
}

CoreProcess open_host(SessionState& session, const CoreRequest& request) {
  OpenCore core(request, session.user_code);
  Inferior& inferior = *core.inferior;
  StopInfo info =
      saved_stop(*core.file, inferior)
          .value_or(StopInfo{.stop = {.frame = {inferior.thread_ref(core.file->first_thread)}}});
  Stop& stop = info.stop;
  if (stop.reason == StopReason::pause && core.crash) {
    stop = {StopReason::signal, {inferior.thread_ref(core.file->first_thread)}, *core.crash};
  } else if (stop.reason == StopReason::pause && !stop.frame.thread.kernel) {
    if (const std::optional<Diagnosis> cause = cause_of_hang(inferior, inferior.threads()))
      stop = {StopReason::pause, {inferior.thread_ref(cause->thread)}, cause->message};
  }
  stop.frame.index = info.exceptions.empty() ? inferior.stack(stop.frame.thread).first_of_users()
                                             : show_exception(inferior, info, 0);
  return {std::make_shared<Process>(session, std::move(core.inferior)), std::move(info),
          core.file->warnings};
}

void add_gpu_core(CoreProcess& core, const std::string& path, const std::string& host_core) {
  ProgramImage& image = core.process->image();
  const ProcessId id = image.inferior.id;
  // The executable is mapped below every library.
  const std::vector<ModulePtr>& modules = image.inferior.modules().all();
  GpuCore gpu = open_gpu_core(path, host_core, modules.empty() ? "" : modules.front()->path(), id);
  image.inferior.gpu_memory = &gpu.device->memory();
  image.devices.set_gpu(std::move(gpu.device));
  if (!gpu.halt.thread) {
    image.inferior.threads();  // throws if there is no host to show instead
    return;
  }
  const bool has_faulted = gpu.halt.kind == DeviceHalt::Kind::fault;
  core.stop.stop = {has_faulted ? StopReason::fault : StopReason::pause,
                    {{id, id, gpu.halt.thread}},
                    gpu.halt.description};
}

}  // namespace

CoreProcess open_core_process(SessionState& session, const CoreRequest& core,
                              const std::string& gpu_core) {
  if (gpu_core.empty() && is_gpu_core(core.path)) {
    CoreProcess opened = without_host(session, core.path);
    add_gpu_core(opened, core.path, {});
    return opened;
  }
  CoreProcess opened = open_host(session, core);
  if (!gpu_core.empty()) {
    add_gpu_core(opened, gpu_core, core.path);
    return opened;
  }
  try {
    if (holds_gpu_too(core.path)) add_gpu_core(opened, core.path, core.path);
  } catch (const Error& error) {
    opened.warnings.push_back(std::string("Only the host is shown: ") + error.what());
  }
  return opened;
}

}  // namespace sonde
