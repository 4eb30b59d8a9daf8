#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde::dap {

struct CallSite {
  std::string name;        // the last part: "forward" of `self.net.forward(x)`
  std::size_t offset = 0;  // of the name, in bytes
  std::string path;        // with the dotted names before it: "self.net.forward"
};

// The calls by name that begin on one line of Python, or else of C++ or CUDA; those in a call's
// arguments come before it.
std::vector<CallSite> find_call_sites(std::string_view line, bool python);

// Whether a frame of `function`, such as "Scale.__init__" or "ops::fill<float>", is what a call
// of `name` enters.
bool is_entered_by(std::string_view function, std::string_view name);

}  // namespace sonde::dap
