#include "control/program_image.h"

#include "control/plans/kernel_step_plan.h"
#include "device/cpu/cpu_device.h"
#include "device/simulator/simulator_device.h"

namespace sonde {

ProgramImage::ProgramImage(SessionState& session, std::unique_ptr<Inferior> owned,
                           ProcessState& state)
    : session(session),
      owned_inferior(std::move(owned)),
      runner(*this, state),
      devices(std::make_unique<CpuDevice>(inferior, runner, sites, hits, session.table,
                                          session.reports),
              std::make_unique<SimulatorDevice>(inferior, queries)) {
  // The first configuration is the one that the agent starts with.
  python.is_behind();
}

bool ProgramImage::take_entry_stop() {
  const bool wanted = wants_entry_stop();
  stops_on_entry = session.entry_pending = false;
  return wanted;
}

bool ProgramImage::wants_agent() const {
  // The agent also records a GPU's launches.
  const bool has_use = !session.table.empty() || devices.all().size() > 1;
  return attachment && attachment->lacks_agent() && has_use && !has_undelivered_signal;
}

void ProgramImage::clean_after_fork(const ProgramImage* parent) {
  if (parent == nullptr || parent->inferior.backend) {
    for (Device* device : devices.all()) device->release();
  }
  if (parent == nullptr) return;
  parent->traps.lift_in(inferior.memory);
  parent->detours.lift_in(inferior.memory);
  session.table.inherit_sites(parent->inferior.id, inferior.id);
}

bool ProgramImage::bind_breakpoints() {
  has_new_libraries = false;
  table_version_ = session.table.version();
  const auto needs_halt = [](Device* device) { return device->needs_halt(); };
  return sites.resolve() || detours.any_outdated() || watchpoints.any_removed() ||
         system_events.is_behind() || std::ranges::any_of(devices.all(), needs_halt);
}

void ProgramImage::plant_breakpoints() {
  if (has_new_libraries || table_version_ != session.table.version()) bind_breakpoints();
  if (sites.any_unplanted()) conditions.check(sites, false);
  sites.plant();
  watchpoints.drop_removed();
  system_events.plant();
}

bool ProgramImage::needs_backend() const {
  // Only the agent can ask for another back end, and a GPU's debugger can't come back.
  if (!inferior.agent || attachment || session.vendor != Vendor::none) return true;
  if (std::ranges::any_of(devices.all(), &Device::needs_backend)) return true;
  return !plans.empty() || pending.has_stops() || pending.has_calls() || sites.any_planted() ||
         !watchpoints.empty() || !system_events.empty() || !python.safepoints().empty();
}

void ProgramImage::detach_backend() {
  for (const std::shared_ptr<ThreadPlan>& plan : plans.all()) plan->disarm();
  sites.lift_all();
  for (Device* device : devices.all()) device->release();
  inferior.backend->detach();
  drop_backend();
}

std::unique_ptr<Backend> ProgramImage::drop_backend() {
  plans.forget<KernelStepPlan>();
  devices.set_gpu(nullptr);
  return std::move(inferior.backend);
}

}  // namespace sonde
