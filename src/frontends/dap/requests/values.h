#pragma once

#include "frontends/dap/requests/handlers.h"

namespace sonde::dap {

// The fields that a Variable shares with the answers to `evaluate`, `setVariable` and
// `setExpression`. They differ in what they call the text.
Json describe_value(const Call& call, const NumberedFrame& frame, const Value& value,
                    const char* text_field);

}  // namespace sonde::dap
