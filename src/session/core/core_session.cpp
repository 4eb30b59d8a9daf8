#include "session/core/core_session.h"

#include "base/error.h"
#include "base/files.h"
#include "session/core/core_frames.h"
#include "session/core/read_only_session.h"
#include "session/dump/diagnosis.h"
#include "session/dump/still.h"
#include "session/dump/thread_names.h"
#include "session/inspect/disassembler.h"
#include "session/inspect/inspector.h"
#include "session/stack/kernel_threads.h"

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
        debuggee_(*core_.debuggee),
        frames_(debuggee_, real_path(request.path)),
        excursions_(context_, debuggee_),
        python_(context_, debuggee_, excursions_),
        inspector_(debuggee_, python_, excursions_) {
    debuggee_.tracer = std::make_unique<gdb::Tracer>(gdb::Client::find_gdb());
    debuggee_.gpu_memory = gpu_memory;
    debuggee_.place_in_core = [this](const FrameRef& frame) { return frames_.place_of(frame); };
  }

  ProcessId attach(ProcessId /*any*/) override {
    later([this] {
      for (const std::string& warning : core_.file->warnings) listener_.on_notice(warning);
      listener_.on_stop(first_stop());
    });
    return debuggee_.id;
  }
  void terminate() override {
    later([this] { listener_.on_exit({debuggee_.id}); });
  }
  std::vector<ProcessInfo> processes() override {
    return {{.id = debuggee_.id, .command = core_.file->command, .stopped = true, .number = 1}};
  }
  std::vector<ThreadInfo> threads(ProcessId /*process*/) override {
    std::vector<ThreadInfo> list;
    std::vector<ThreadId> ids;
    for (const auto& [id, image] : core_.file->threads) ids.push_back(id);
    std::map<ThreadId, std::string> in_python = python_thread_names(debuggee_, ids);
    list.reserve(ids.size());
    for (const ThreadId id : ids)
      list.push_back({id, id == debuggee_.id ? core_.file->name : "", in_python[id]});
    return list;
  }
  std::vector<Library> libraries(ProcessId /*process*/) override { return debuggee_.libraries(); }
  std::vector<Launch> launches(ProcessId /*process*/) override {
    return debuggee_.device() != nullptr ? debuggee_.device()->launches() : std::vector<Launch>{};
  }
  std::vector<RunningKernel> kernels(ProcessId /*process*/) override {
    return running_kernels(debuggee_);
  }
  std::vector<Frame> stack(const ThreadRef& thread) override {
    return debuggee_.stack(thread).plain_frames();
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
    return sonde::disassemble(debuggee_, address, offset, count);
  }
  std::string read_memory(ProcessId /*process*/, Address address, std::size_t size) override {
    return read_program_bytes(debuggee_, address, size);
  }
  std::string gdb_command(const FrameRef& frame, const std::string& command) override {
    return inspector_.gdb_command(frame, command);
  }

 private:
  Stop first_stop() {
    std::vector<ThreadId> ids;
    for (const auto& [id, image] : core_.file->threads) ids.push_back(id);
    const std::optional<Diagnosis> cause =
        core_.crash ? core_.crash : cause_of_hang(debuggee_, ids);
    const ThreadRef thread = debuggee_.thread_ref(cause ? cause->thread : core_.file->first_thread);
    return {core_.crash ? StopReason::signal : StopReason::pause,
            {thread, debuggee_.stack(thread).first_of_users()},
            cause ? cause->message : ""};
  }

  Listener& listener_;
  Context context_;
  OpenCore core_;
  Debuggee& debuggee_;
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
