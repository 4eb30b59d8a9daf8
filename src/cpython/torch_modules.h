// A torch.nn.Module keeps its parameters, buffers and children in tables, which `__getattr__`
// reads.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cpython/tables.h"

namespace sonde::cpython {

bool is_torch_module(Objects& objects, Address object);

// What `module.name` finds in those tables. 0 if nothing, or if the class has its own
// `__getattr__`.
Address registered_member(Objects& objects, Address module, std::string_view name);
// `module[index]` of a Sequential or a ModuleList. 0 for any other object.
Address numbered_child(Objects& objects, Address module, std::int64_t index);

// Parameters, buffers and children; then the public attributes; then the private ones, less empty
// tables. Each name can follow the module's in an expression, as "weight" and "[0]" do.
std::vector<Binding> module_members(Objects& objects, Address module);

}  // namespace sonde::cpython
