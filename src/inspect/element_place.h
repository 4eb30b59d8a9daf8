#pragma once

#include <string>

#include "inspect/inspector.h"

namespace sonde {

// The bytes of the one element or variable that an expression names, in any language. It also takes
// `$cell(ROW COLUMN INDEX...\nARRAY)`, as an editor's panel asks. Throws ErrorCode::evaluation.
AddressRange bytes_of_element(Inferior& inferior, Inspector& inspector, const FrameRef& frame,
                              const std::string& expression);

}  // namespace sonde
