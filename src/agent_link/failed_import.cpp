#include "agent_link/failed_import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "target/elf_file.h"
#include "target/names.h"

namespace sonde {
namespace {

std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == std::string_view::npos ? "" : text.substr(at + mark.size());
}

// Only `pattern` has wildcards.
std::string first_match(std::string_view folder, const std::string& pattern) {
  std::string quoted;
  for (const char character : folder)
    quoted += character == '/' ? "/" : std::string{'\\', character};
  const std::vector<std::string> paths = paths_matching(quoted + "/" + pattern);
  return paths.empty() ? "" : paths.front();
}

std::string_view or_none(std::string_view list) {
  return list.empty() ? "none" : list;
}

std::string missing_module(const agent::FailedImport& failure) {
  const std::string name = failure.module.substr(failure.module.rfind('.') + 1);
  for (const std::string& folder : failure.folders) {
    const std::string other = first_match(folder, name + ".*.so");
    if (other.empty()) continue;
    return fmt::format(
        "{} was built for another Python: this one loads {}{}. Build it again with this "
        "interpreter, or choose the other with --python.",
        other, name, failure.suffix);
  }
  if (!failure.message.starts_with("No module named")) return {};
  return fmt::format("Python looked for {} in: {}. Is --python the environment that has it?",
                     failure.module, fmt::join(failure.folders, ", "));
}

std::string missing_library(const agent::FailedImport& failure, const ElfFile::Links& links) {
  const std::string library(base_name(failure.message.substr(0, failure.message.find(": "))));
  const bool direct = std::ranges::count(links.needed, library) > 0;
  const std::string cause = fmt::format(
      "{} needs {}{}. The loader searched its run path ({}), LD_LIBRARY_PATH ({}) and the system's "
      "folders.",
      failure.file, library, direct ? "" : ", through another library", or_none(links.run_path),
      or_none(failure.library_path));
  std::vector<std::string> folders = failure.folders;
  folders.emplace(folders.begin(), folder_of(failure.file));
  for (const std::string& folder : folders) {
    for (const char* below : {"", "*/", "*/lib/", "../"}) {
      const std::string copy = first_match(folder, below + library);
      if (copy.empty()) continue;
      return fmt::format("{} There is one in {}: add that to LD_LIBRARY_PATH, or link with -rpath.",
                         cause, absolute_path(folder_of(copy), "/"));
    }
  }
  return cause + " Install it, or add its folder to LD_LIBRARY_PATH.";
}

std::string missing_symbol(const agent::FailedImport& failure, const ElfFile::Links& links) {
  std::string_view symbol = after(failure.message, "undefined symbol: ");
  symbol = symbol.substr(0, symbol.find(','));
  const std::string_view user =
      std::string_view(failure.message).substr(0, failure.message.find(": "));
  if (symbol.starts_with("Py") || symbol.starts_with("_Py")) {
    return fmt::format(
        "{} uses {}, which this Python doesn't have. Build it again with this "
        "interpreter's headers.",
        user, symbol);
  }
  const bool passes_strings = contains(symbol, "cxx11") || contains(symbol, "Ss");
  return fmt::format(
      "{} uses {}, which neither the program nor the extension's libraries ({}) define. Link the "
      "library or object that has it, in the version that it was compiled against{}.",
      user, function_name(symbol), or_none(fmt::format("{}", fmt::join(links.needed, ", "))),
      passes_strings ? " and with the same _GLIBCXX_USE_CXX11_ABI" : "");
}

std::string misnamed(const agent::FailedImport& failure, const ElfFile& file) {
  constexpr std::string_view entry = "PyInit_";
  for (const Symbol& symbol : file.functions_containing(entry)) {
    if (!symbol.name.starts_with(entry) || !file.exported(symbol.name)) continue;
    return fmt::format("{} holds a module named {}. The file must have the name of its module.",
                       failure.file, symbol.name.substr(entry.size()));
  }
  return failure.file + " exports no PyInit_ function, so it is no extension. ctypes can load it.";
}

}  // namespace

std::string explain(const agent::FailedImport& failure) {
  if (failure.file.empty()) return missing_module(failure);
  const std::shared_ptr<ElfFile> file = ElfFile::open(failure.file);
  if (!file) return {};
  if (contains(failure.message, ": cannot open shared object")) {
    return missing_library(failure, file->links());
  }
  if (contains(failure.message, ": undefined symbol: "))
    return missing_symbol(failure, file->links());
  if (contains(failure.message, "does not define module export")) return misnamed(failure, *file);
  if (contains(failure.message, "' not found (required by ")) {
    return fmt::format(
        "{} is older than the one that {} was built against. Build in this environment, or update "
        "that library in it.",
        failure.message.substr(0, failure.message.find(": ")), failure.file);
  }
  return {};
}

}  // namespace sonde
