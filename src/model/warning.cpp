#include <fmt/format.h>

#include "model/model.h"

namespace sonde {

std::string to_string(const Warning& warning) {
  const CheckReport report = warning.stop.report.value_or(CheckReport{});
  std::string text = "warning: ";
  if (report.place.line > 0)
    text = fmt::format("{}:{}: {}", report.place.file, report.place.line, text);
  if (const std::optional<KernelThread>& kernel = warning.stop.frame.thread.kernel) {
    text += fmt::format("kernel {}, block {} thread {}: ", kernel->launch.kernel,
                        to_string(kernel->block), to_string(kernel->thread));
  }
  text += warning.stop.description;
  return report.kind.empty() ? text : fmt::format("{} [{}]", text, report.kind);
}

}  // namespace sonde
