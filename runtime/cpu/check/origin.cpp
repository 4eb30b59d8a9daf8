#include "check/origin.h"

#include <unwind.h>

#include "check/modules.h"
#include "check/python.h"
#include "engine/text.h"

namespace sonde_cpu {

Place users_line() {
  struct Search {
    Place place{};
    int frames_left = 24;
  } search;
  const auto visit = [](_Unwind_Context* context, void* argument) {
    auto& state = *static_cast<Search*>(argument);
    state.place = modules::place_of(_Unwind_GetIP(context));
    return state.place.file == nullptr && --state.frames_left > 0 ? _URC_NO_REASON
                                                                  : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(visit, &search);
  return search.place;
}

std::string find_origin() {
  const Place native = users_line();
  std::string python = python::users_line();
  if (native.file == nullptr) return python;
  return describe(native) + (python.empty() ? "" : " and " + python);
}

}  // namespace sonde_cpu
