#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

std::optional<std::string> read_file(const std::string& path);
bool is_regular_file(const std::string& path);
// Makes those that are missing above a file, for this user alone. Failure shows when it is opened.
void make_private_folders_for(const std::string& path);
// By a shell's pattern, in order.
std::vector<std::string> paths_matching(const std::string& pattern);

std::string_view base_name(std::string_view path);
std::string_view folder_of(std::string_view path);

// Joins a relative path to `folder`, and removes "." and "..". Links are not followed.
std::string absolute_path(std::string_view path, std::string_view folder);
// With links followed, or unchanged if it doesn't exist.
std::string real_path(const std::string& path);
std::string current_folder();

// Searches a colon-separated list as a shell would. A name with a slash is only checked.
std::optional<std::string> find_program(const std::string& name, std::string_view search_path);
std::optional<std::string> find_program(const std::string& name);

// A file of Sonde's under $XDG_STATE_HOME. Empty if the user has no home.
std::string state_file(std::string_view name);

// The folder with the agent and the CPU device: ../lib/sonde from the running binary.
std::string support_folder();

}  // namespace sonde
