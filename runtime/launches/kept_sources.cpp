#include "runtime/launches/kept_sources.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <string_view>
#include <vector>

#include "runtime/agent/link.h"
#include "runtime/agent/support.h"

namespace sonde::launches {
namespace {

bool file_holds(const std::string& path, std::string_view text) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  std::string content(text.size() + 1, '\0');
  const ssize_t size = pread(file, content.data(), content.size(), 0);
  close(file);
  return size == std::ssize(text) && content.starts_with(text);
}

// Ranks compile the same source at once, so it appears whole or not at all.
bool write_whole(const std::string& path, std::string_view text) {
  for (std::size_t at = 0; (at = path.find('/', at + 1)) != std::string::npos;) {
    mkdir(path.substr(0, at).c_str(), S_IRWXU);
  }
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return false;
  const bool written = write(file, text.data(), text.size()) == std::ssize(text) &&
                       rename(draft.c_str(), path.c_str()) == 0;
  close(file);
  if (!written) unlink(draft.c_str());
  return written;
}

// A temporary one, such as CuPy's, is gone before its kernel runs.
std::string lasting_file(const char* name, std::string_view source) {
  std::array<char, PATH_MAX> path{};
  if (realpath(name, path.data()) == nullptr || !file_holds(path.data(), source)) return {};
  const char* temporary = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  const std::string folder = temporary != nullptr && *temporary == '/' ? temporary : "/tmp";
  const std::string_view found = path.data();
  return *name == '/' && found.starts_with(folder) ? "" : std::string(found);
}

std::string kept_copy(std::string_view name, std::string_view source) {
  const std::string folder = kept_sources_folder();
  if (folder.empty()) return {};
  std::string file(name.substr(name.rfind('/') + 1));
  if (file.find_first_not_of('.') == std::string::npos) file = "kernel";
  if (file.find('.') == std::string::npos) file += ".cu";
  std::array<char, 20> key{};
  (void)std::snprintf(key.data(), key.size(), "/%016zx/", std::hash<std::string_view>{}(source));
  const std::string path = folder + key.data() + file;
  return file_holds(path, source) || write_whole(path, source) ? path : "";
}

// The program's own name is left alone, since the compiler looks for headers beside it.
std::string with_path(const char* name, std::string_view source) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string path = name != nullptr ? lasting_file(name, source) : "";
  if (path.empty()) path = kept_copy(name != nullptr ? name : "", source);
  if (path.empty() || path.find_first_of("\"\\\n") != std::string::npos) return std::string(source);
  if (source.starts_with(byte_order_mark)) source.remove_prefix(byte_order_mark.size());
  return "#line 1 \"" + path + "\"\n" + std::string(source);
}

bool asks_for_lines(const char* option) {
  constexpr std::array<std::string_view, 6> flags = {
      "-G", "--device-debug", "-lineinfo", "--generate-line-info", "-g", "-gline-tables-only"};
  return option != nullptr && std::ranges::count(flags, option) > 0;
}

}  // namespace

int create_program(Real& real, const void* caller, void** program, const char* source,
                   const char* name, int header_count, const char* const* headers,
                   const char* const* header_names) {
  const bool has_headers = headers != nullptr && header_names != nullptr;
  if (!agent::is_linked() || source == nullptr || (header_count != 0 && !has_headers)) {
    return real.call_for(caller, program, source, name, header_count, headers, header_names);
  }
  std::vector<std::string> texts;
  std::vector<const char*> marked(headers, headers + std::max(header_count, 0));
  texts.reserve(marked.size() + 1);
  {
    const agent::KeptErrno kept;
    texts.push_back(with_path(name, source));
    for (std::size_t i = 0; i < marked.size(); ++i) {
      if (marked[i] == nullptr) continue;
      marked[i] = texts.emplace_back(with_path(header_names[i], marked[i])).c_str();
    }
  }
  return real.call_for(caller, program, texts.front().c_str(), name, header_count, marked.data(),
                       header_names);
}

int compile_program(Real& real, const void* caller, void* program, int count,
                    const char* const* options) {
  if (!agent::is_linked() || count < 0 || (count > 0 && options == nullptr)) {
    return real.call_for(caller, program, count, options);
  }
  std::vector<const char*> all(options, options + count);
  if (std::ranges::none_of(all, asks_for_lines)) {
    all.push_back(real.name().starts_with("hip") ? "-g" : "-lineinfo");
  }
  return real.call_for(caller, program, static_cast<int>(all.size()), all.data());
}

}  // namespace sonde::launches
