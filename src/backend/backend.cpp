#include "backend/backend.h"

#include "base/error.h"

namespace sonde {

void refuse_on_core() {
  throw Error(ErrorCode::wrong_state, "a core can be looked at, but not run or changed",
              "Start the program with `sonde run` for that.");
}

}  // namespace sonde
