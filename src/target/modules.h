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
  // Where the file comes from.
  struct Origin {
    std::string path;       // by which Sonde can open it. Empty if it is known to differ
    ProcessId process = 0;  // that has it mapped; 0 for a core
    Address header = 0;     // where its first page is mapped; 0 if that is still to be found
    bool is_deleted = false;
  };

  Module(std::string path, std::uint64_t inode, Address start, Address end, const Memory& memory,
         Origin origin);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Memory& memory() const { return memory_; }
  // 0 in a core.
  [[nodiscard]] ProcessId process() const { return origin_.process; }
  // Of its code.
  [[nodiscard]] Address start() const { return start_; }
  [[nodiscard]] Address end() const { return end_; }
  [[nodiscard]] bool contains(Address address) const { return address >= start_ && address < end_; }
  [[nodiscard]] bool same_as(const Module& other) const {
    return start_ == other.start_ && inode_ == other.inode_;
  }
  void extend_to(Address end) { end_ = end; }

  // Keeps the mapped file open, so that nothing that happens to its name matters afterwards.
  void hold_file();
  // Always the code that is mapped. If that file is gone, it is rebuilt from memory, with the
  // exported symbols and the unwind tables. Null if even that fails.
  ElfFile* file();
  // Whether its path now leads to another file, or to none.
  bool is_replaced();
  // Whether it is replaced, and the debug information of the mapped file is out of reach.
  bool is_lost() {
    return is_replaced() && (file() == nullptr || (is_from_memory_ && !file()->has_debug_info()));
  }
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
  Address header();
  bool is_mapped(const ElfFile& file);
  Address bias() { return file() != nullptr ? start_ - file()->code_start() : 0; }

  std::string path_;
  Origin origin_;
  std::uint64_t inode_;
  Address start_;
  Address end_;
  const Memory& memory_;
  bool is_held_ = false;
  bool opened_ = false;
  bool is_from_memory_ = false;
  std::shared_ptr<ElfFile> file_;
  std::map<Address, std::vector<Scope>> scopes_;
};

// Empty if there is none.
std::string file_mapped_at(ProcessId process, Address address);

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
