#pragma once

#include <memory>
#include <optional>
#include <string>

#include "inferior/inferior.h"
#include "model/program.h"
#include "target/core_file.h"

namespace sonde {

// An Inferior on a core file. Throws ErrorCode::usage if the file is no core.
struct OpenCore {
  OpenCore(const CoreRequest& request, UserCode& user_code);

  CoreFile* file = nullptr;  // the inferior's memory
  std::unique_ptr<Inferior> inferior;
  std::optional<std::string> crash;  // of `file->first_thread`, in words
};

}  // namespace sonde
