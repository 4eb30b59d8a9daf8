#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "target/debug_info.h"
#include "target/elf_file.h"
#include "target/memory.h"

namespace sonde {

// An executable or library, where one process has it. This is the one place that adds the bias.
class Module {
 public:
  // `found_at` is the path by which Sonde can open the file, if that differs.
  Module(std::string path, std::uint64_t inode, Address start, Address end, const Memory& memory,
         std::optional<std::string> found_at = std::nullopt);

  [[nodiscard]] const std::string& path() const { return path_; }
  // Of its code.
  [[nodiscard]] Address start() const { return start_; }
  [[nodiscard]] Address end() const { return end_; }
  [[nodiscard]] bool contains(Address address) const { return address >= start_ && address < end_; }
  [[nodiscard]] bool same_as(const Module& other) const {
    return start_ == other.start_ && inode_ == other.inode_;
  }
  void extend_to(Address end) { end_ = end; }

  // Null if the file can't be read, or has been replaced since it was loaded.
  ElfFile* file();
  std::shared_ptr<ElfFile> shared_file() { return file() != nullptr ? file_ : nullptr; }
  DebugInfo* debug_info() { return file() != nullptr ? file()->debug_info() : nullptr; }

  // From debuginfod, if the user has set that up. It makes the results of `scopes_at` dangle.
  void download_debug_info() {
    if (file() != nullptr && file()->download_debug_info()) scopes_.clear();
  }

  Address loaded(Address in_file) { return in_file + bias(); }
  std::vector<Address> loaded(std::vector<Address> in_file);
  Address in_file(Address loaded) { return loaded - bias(); }

  std::optional<Address> exported(std::string_view name);
  // Innermost first, and never empty: with no debug information it has just the symbol's name.
  const std::vector<Scope>& scopes_at(Address address);
  // Only the function's name, from the symbol table.
  Scope symbol_at(Address address);

 private:
  Address bias() { return file() != nullptr ? start_ - file()->code_start() : 0; }

  std::string path_;
  std::optional<std::string> found_at_;
  std::uint64_t inode_;
  Address start_;
  Address end_;
  const Memory& memory_;
  bool opened_ = false;
  std::shared_ptr<ElfFile> file_;
  std::map<Address, std::vector<Scope>> scopes_;
};

using ModulePtr = std::shared_ptr<Module>;

// The modules of a live process or a core.
class Modules {
 public:
  Modules(ProcessId process, const Memory& memory) : process_(process), memory_(memory) {}
  // A list, by address, that never changes.
  Modules(std::vector<ModulePtr> modules, std::string executable, const Memory& memory)
      : memory_(memory), executable_path_(std::move(executable)), modules_(std::move(modules)) {}

  // Reads the memory map again. A module that is still there keeps its identity.
  void refresh();
  // Takes in new mappings of code, without reading all the others. False if it can't.
  bool add(const std::vector<AddressRange>& code);

  // By address.
  [[nodiscard]] const std::vector<ModulePtr>& all() const { return modules_; }
  [[nodiscard]] ModulePtr at(Address address) const;
  [[nodiscard]] ModulePtr executable() const;

 private:
  // Where the process's own "/" is.
  [[nodiscard]] std::string root() const;

  ProcessId process_ = 0;
  const Memory& memory_;
  std::string executable_path_;
  std::vector<ModulePtr> modules_;
};

}  // namespace sonde
