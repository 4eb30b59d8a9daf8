// The rules about source paths that the agent and Sonde must agree on.
#pragma once

#include <fnmatch.h>

#include <string>
#include <string_view>
#include <vector>

namespace sonde::agent {

// Whether `pattern` is the whole of `path`, or whole trailing parts of it.
inline bool path_ends_with(std::string_view path, std::string_view pattern) {
  if (!path.ends_with(pattern)) return false;
  if (path.size() == pattern.size()) return true;
  return !pattern.starts_with('/') && path[path.size() - pattern.size() - 1] == '/';
}

// What only passes a call on to a module's `forward`, or to an operator.
inline bool is_pytorchs_relay(std::string_view file, std::string_view function) {
  const std::string_view name = function.substr(function.rfind('.') + 1);
  if (file.ends_with("/torch/_ops.py")) return name == "__call__";
  return file.ends_with("/torch/nn/modules/module.py") &&
         (name == "_call_impl" || name == "_wrapped_call_impl");
}

// A pattern is a glob for a function's name or its last parts, or for trailing parts of a path.
inline bool is_skipped(const std::vector<std::string>& patterns, const std::string& file,
                       const std::string& function) {
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const char* start, const std::string& text) {
      return fnmatch((start + pattern).c_str(), text.c_str(), 0) == 0;
    };
    // Without a slash it is for the file's own name, and not for a folder on the way there.
    const bool matches_file = pattern.find('/') == std::string::npos
                                  ? matches("", file.substr(file.rfind('/') + 1))
                                  : matches("", file) || matches("*/", file);
    if (matches_file || matches("", function) || matches("*[.:]", function)) {
      return true;
    }
  }
  return false;
}

// Whether a function seems to be part of PyTorch's backward pass.
inline bool names_backward(std::string_view function) {
  return function.find("backward") != std::string_view::npos ||
         function.find("Backward") != std::string_view::npos;
}

// The interpreter's own machinery for importing and for starting a module.
inline bool is_python_glue(std::string_view file) {
  return file.starts_with("<frozen importlib") || file == "<frozen runpy>" ||
         file == "<frozen zipimport>" || file == "<sonde>" ||
         (file.ends_with("/runpy.py") && file.find("/lib/python") != std::string_view::npos);
}

// Whether a Python file is the user's own, rather than the standard library's or a package's.
inline bool is_user_python(std::string_view file) {
  if (file.starts_with('<')) {
    return file.starts_with("<stdin") || file.starts_with("<python-input") ||
           file.starts_with("<ipython-input");
  }
  for (const std::string_view part : {"/site-packages/", "/dist-packages/", "/lib/python2.",
                                      "/lib/python3.", "/lib64/python3."}) {
    if (file.find(part) != std::string_view::npos) return false;
  }
  return true;
}

}  // namespace sonde::agent
