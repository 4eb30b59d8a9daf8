#include "check/origin.h"

#include <unwind.h>

#include "check/modules.h"
#include "check/python.h"
#include "engine/text.h"

namespace sonde_cpu {

std::uint64_t users_site() {
  struct Search {
    std::uint64_t site = 0;
    int frames_left = 24;
  } search;
  const auto visit = [](_Unwind_Context* context, void* argument) {
    auto& state = *static_cast<Search*>(argument);
    const std::uint64_t site = _Unwind_GetIP(context);
    if (modules::place_of(site).file != nullptr) state.site = site;
    return state.site == 0 && --state.frames_left > 0 ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(visit, &search);
  return search.site;
}

Place users_line() {
  return modules::place_of(users_site());
}

std::string find_origin() {
  const Place native = users_line();
  std::string python = python::users_line();
  if (native.file == nullptr) return python;
  return describe(native) + (python.empty() ? "" : " and " + python);
}

}  // namespace sonde_cpu
