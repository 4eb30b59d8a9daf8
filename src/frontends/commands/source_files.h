// The program's source, as it lies on the disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sonde::commands {

// Without their line endings; none if the file can't be read.
std::optional<std::vector<std::string>> read_source(const std::string& path);

// The functions that a Python file defines, each by its own name and with its class's.
std::vector<std::string> python_functions_in(const std::string& path);

// For code that has no file, such as a notebook's cell. Empty text means that none is known.
void remember_source(const std::string& name, std::string text);

// Whether a Python file is the standard library's or an installed package's.
bool is_python_library(const std::string& path);

// Relative to the working folder if it lies below it, else as it is.
std::string short_path(const std::string& path);

// The names of a folder's source files, and of its folders with a slash after each.
std::vector<std::string> sources_in(const std::string& folder);

}  // namespace sonde::commands
