// Has gdb read a module's symbols, from the file that is mapped.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "backend/gdb/gdb_backend.h"
#include "base/files.h"
#include "base/text.h"

namespace sonde::gdb {
namespace {

// A pattern for gdb that matches the path and has nothing else of it.
std::string pattern_for(std::string_view path) {
  std::string pattern;
  for (const char each : path) {
    const bool plain = each > 0 && (std::isalnum(each) != 0 || contains("/_-", {&each, 1}));
    pattern += plain                    ? std::string(1, each)
               : each == '.'            ? "[.]"
               : pattern.ends_with('*') ? ""
                                        : ".*";
  }
  return pattern + "$";
}

std::string quoted_word(std::string_view word) {
  std::string quoted = "\"";
  for (const char character : word) {
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character == '\n' ? '?' : character;
  }
  return quoted + "\"";
}

}  // namespace

void GdbBackend::load_symbols(Module& module, bool is_executable) {
  // Another library, or another build of this one, may have been unloaded from this place.
  std::erase_if(added_files_, [&](const AddedFile& each) {
    if (each.start >= module.end() || each.end <= module.start()) return false;
    if (each.start == module.start() && each.file == module.shared_file()) return false;
    client_.run(console_command(
        fmt::format("remove-symbol-file -a {:#x}", each.start + (each.end - each.start) / 2)));
    return true;
  });
  if (std::ranges::count(added_files_, module.start(), &AddedFile::start) > 0) return;
  // The guard's tripwire needs gdb to have one thread, but reading symbols is quicker with more.
  const auto read = [&](const std::string& command) {
    if (is_vendors_ || !is_attached_) return static_cast<void>(client_.run(command));
    client_.run_all({console_command("maint set worker-threads unlimited"), command,
                     console_command("maint set worker-threads 0")});
  };
  const auto add_file = [&](const std::string& path) {
    added_files_.push_back({module.start(), module.end(), module.shared_file()});
    read(console_command(
        fmt::format("add-symbol-file {} -o {:#x}", quoted_word(path), module.loaded(Address{0}))));
  };
  // gdb is told to look for none of these itself.
  if (module.file() != nullptr && !module.file()->debug_file().empty()) {
    add_file(module.file()->debug_file());
    return;
  }
  if (is_executable) {
    if (std::exchange(executable_loaded_, true)) return;
    read(fmt::format("-file-symbol-file /proc/{}/exe", process_));
    return;
  }
  const std::string folder(folder_of(module.path()));
  const auto library = std::ranges::find_if(libraries_, [&](const Library& each) {
    // Older gdbs give the range of its code, and newer ones that of all its mappings.
    if (each.start != 0) return each.start < module.end() && module.start() < each.end;
    return real_path(fmt::format("{}/{}", folder, base_name(each.name))) == module.path();
  });
  // By its name, gdb would read the file that has replaced it.
  if (module.is_replaced()) {
    const bool is_loaded = library != libraries_.end() && library->loaded == module.shared_file();
    if (!is_loaded && module.file() != nullptr && !module.file()->lasting_path().empty())
      add_file(module.file()->lasting_path());
    return;
  }
  // cuda-gdb doesn't announce a library that it can't find, such as one opened by a relative path.
  if (library == libraries_.end() && process_ != 0 && module.file() != nullptr &&
      module.path().starts_with('/')) {
    add_file(module.path());
  }
  if (library == libraries_.end()) return;
  const std::shared_ptr<ElfFile> earlier = std::exchange(library->loaded, module.shared_file());
  if (earlier == library->loaded) return;
  std::string pattern = "^" + pattern_for(library->name);
  if (library->start == 0) {
    // The program opened it by a relative path, from a folder that it may have left since.
    pattern = "/" + pattern_for(base_name(library->name));
    search_folders_.emplace_back(open(folder.c_str(), O_PATH | O_CLOEXEC));
    std::string search_path;
    for (const Descriptor& each : search_folders_) {
      search_path.insert(0, fmt::format("/proc/{}/fd/{}:", getpid(), each.get()));
    }
    client_.run("-gdb-set solib-search-path " + search_path);
  }
  // gdb takes another build that is loaded at the same address for the old one.
  if (earlier) client_.run(console_command("nosharedlibrary"));
  read(console_command("sharedlibrary " + pattern));
}

}  // namespace sonde::gdb
