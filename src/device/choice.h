// Which GPU a session debugs, and so which gdb traces it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sonde {

enum class Vendor { none, cuda, rocm };

struct DeviceChoice {
  Vendor vendor = Vendor::none;
  std::string gdb;
  std::string notice;     // what the user should hear of the choice, if anything
  std::string sanitizer;  // compute-sanitizer, if the program is to run under it
};

// `device` and `check` are as the options. The GPUs and the usual prefixes are looked for under
// `root`. Throws if there is no gdb, or none for the vendor that was asked for by name.
DeviceChoice choose_device(std::string_view device, bool check, const std::string& root = {});

// The vendor's own gdb, whether or not there is a GPU. Throws if it is not installed.
std::string find_vendor_gdb(Vendor vendor);
std::optional<std::string> find_vendor_tool(Vendor vendor, const char* name);

// "cuda" and "cuda-gdb". Not for `none`.
std::string_view device_name(Vendor vendor);
std::string_view gdb_name(Vendor vendor);

}  // namespace sonde
