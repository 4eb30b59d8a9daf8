// Where a thread keeps a module's thread-local variable, found without libthread_db.
#pragma once

#include <optional>
#include <string_view>

#include "target/modules.h"

namespace sonde {

// `symbol` is the variable's linker name, if other modules can see it. `offset` is its place in the
// module's own block, if the module defines it. Nothing if the module's relocations don't tell, or
// the thread has not used that block yet.
std::optional<Address> thread_local_address(Module& module, bool is_executable,
                                            Address thread_pointer, std::string_view symbol,
                                            std::optional<std::uint64_t> offset);

}  // namespace sonde
