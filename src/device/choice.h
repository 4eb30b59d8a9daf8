// Which GPU a session debugs, and so which gdb traces it.
#pragma once

#include <string>
#include <string_view>

namespace sonde {

enum class Vendor { none, cuda, rocm };

struct DeviceChoice {
  Vendor vendor = Vendor::none;
  std::string gdb;
  std::string notice;  // what the user should hear of the choice, if anything
};

// `device` is as for --device. The GPUs and the usual prefixes are looked for under `root`.
// Throws if there is no gdb, or none for the vendor that was asked for by name.
DeviceChoice choose_device(std::string_view device, const std::string& root = {});

// The vendor's own gdb, whether or not there is a GPU. Throws if it is not installed.
std::string find_vendor_gdb(Vendor vendor);

}  // namespace sonde
