#include "session/core/core_session.h"

#include "backend/core/core_backend.h"
#include "base/error.h"
#include "base/files.h"
#include "device/cpu/cpu_device.h"
#include "hangs/diagnosis.h"
#include "hangs/snapshot.h"
#include "hangs/thread_names.h"
#include "inspect/disassembler.h"
#include "inspect/inspector.h"
#include "session/core/read_only_session.h"

namespace sonde {
namespace {

class CoreSession final : public ReadOnlySession {
 public:
  CoreSession(EventLoop& loop, Listener& listener, const CoreRequest& request,
              const Memory* gpu_memory)
      : ReadOnlySession(loop),
        listener_(listener),
        context_{.loop = loop},
        core_(request, context_.user_code),
        inferior_(*core_.inferior),
        frames_(inferior_, real_path(request.path)),
        excursions_(context_, inferior_),
        python_(context_, inferior_, excursions_),
        inspector_(inferior_, python_, excursions_) {
    inferior_.tracer = std::make_unique<gdb::Tracer>(gdb::Client::find_gdb());
    inferior_.gpu_memory = gpu_memory;
    inferior_.place_in_core = [this](const FrameRef& frame) { return frames_.place_of(frame); };
  }

  ProcessId attach(ProcessId /*any*/) override {
    later([this] {
      for (const std::string& warning : core_.file->warnings) listener_.on_notice(warning);
      listener_.on_stop(first_stop());
    });
    return inferior_.id;
  }
  void terminate() override {
    later([this] { listener_.on_exit({inferior_.id}); });
  }
  std::vector<ProcessInfo> processes() override {
    return {{.id = inferior_.id, .command = core_.file->command, .stopped = true, .number = 1}};
  }
  std::vector<ThreadInfo> threads(ProcessId /*process*/) override {
    std::vector<ThreadInfo> list;
    std::vector<ThreadId> ids;
    for (const auto& [id, image] : core_.file->threads) ids.push_back(id);
    std::map<ThreadId, std::string> in_python = python_thread_names(inferior_, ids);
    list.reserve(ids.size());
    for (const ThreadId id : ids)
      list.push_back({id, id == inferior_.id ? core_.file->name : "", in_python[id]});
    return list;
  }
  std::vector<Library> libraries(ProcessId /*process*/) override { return inferior_.libraries(); }
  std::vector<Launch> launches(ProcessId /*process*/) override {
    return inferior_.cpu_runtime() != nullptr ? inferior_.cpu_runtime()->launches()
                                              : std::vector<Launch>{};
  }
  std::vector<RunningKernel> kernels(ProcessId /*process*/) override {
    return running_kernels(inferior_);
  }
  std::vector<Frame> stack(const ThreadRef& thread) override {
    return inferior_.stack(thread).plain_frames();
  }
  std::vector<Task> tasks(const ThreadRef& /*thread*/) override { refuse(); }
  std::string source(const FrameRef& /*frame*/) override { return {}; }
  std::vector<Variable> locals(const FrameRef& frame) override { return inspector_.locals(frame); }
  std::vector<Variable> globals(const FrameRef& frame) override {
    return inspector_.globals(frame);
  }
  std::vector<Variable> registers(const FrameRef& frame) override {
    return inspector_.registers(frame);
  }
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override {
    return inspector_.children(handle, start, count);
  }
  Value evaluate(const FrameRef& frame, const std::string& expression,
                 bool /*may_run_code*/) override {
    try {
      return inspector_.evaluate(frame, expression, false);
    } catch (const WouldRunCode&) {
      throw Error(ErrorCode::evaluation, "no code can run in a core",
                  "Names, attributes and subscripts can be read.");
    }
  }
  std::vector<Instruction> disassemble(ProcessId /*process*/, Address address, int offset,
                                       int count) override {
    return sonde::disassemble(inferior_, address, offset, count);
  }
  std::string read_memory(ProcessId /*process*/, Address address, std::size_t size) override {
    return read_program_bytes(inferior_, address, size);
  }
  std::string gdb_command(const FrameRef& frame, const std::string& command) override {
    return inspector_.gdb_command(frame, command);
  }

 private:
  Stop first_stop() {
    std::vector<ThreadId> ids;
    for (const auto& [id, image] : core_.file->threads) ids.push_back(id);
    const std::optional<Diagnosis> cause =
        core_.crash ? core_.crash : cause_of_hang(inferior_, ids);
    const ThreadRef thread = inferior_.thread_ref(cause ? cause->thread : core_.file->first_thread);
    return {core_.crash ? StopReason::signal : StopReason::pause,
            {thread, inferior_.stack(thread).first_of_users()},
            cause ? cause->message : ""};
  }

  Listener& listener_;
  SessionState context_;
  OpenCore core_;
  Inferior& inferior_;
  CoreFrames frames_;
  Excursions excursions_;
  PythonLink python_;
  Inspector inspector_;
};

}  // namespace

std::unique_ptr<Session> open_core(EventLoop& loop, Listener& listener, const CoreRequest& request,
                                   const Memory* gpu_memory) {
  return std::make_unique<CoreSession>(loop, listener, request, gpu_memory);
}

}  // namespace sonde
