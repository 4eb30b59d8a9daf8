#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/ids.h"

struct Elf;
struct Dwarf_CFI_s;

namespace sonde {

class DebugInfo;

struct Symbol {
  std::string_view name;  // as the linker spells it
  Address address = 0;
  std::uint64_t size = 0;
  bool global = false;
};

// An executable or library. Its addresses are those in the file, before any load bias.
// Everything is read on first use, since most libraries of a program are never looked into.
class ElfFile {
 public:
  // One object per file, however many processes map it. Null if it isn't readable ELF.
  static std::shared_ptr<ElfFile> open(const std::string& path);
  // The same, with no search for separate debug information. It is quick.
  static std::shared_ptr<ElfFile> open_alone(const std::string& path);
  static std::shared_ptr<ElfFile> from_image(std::string image);

  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  // Looks for separate debug information, by build id and beside `path`.
  void find_debug_file(const std::string& path);

  // Whether the path still leads to this very file.
  [[nodiscard]] bool is_at(const std::string& path) const;
  [[nodiscard]] std::uint64_t inode() const { return inode_; }
  // When it was built, in nanoseconds since 1970. 0 for one that has no file.
  [[nodiscard]] std::int64_t built_at() const { return built_at_; }
  // Its headers, and usually its build id.
  [[nodiscard]] std::string_view first_page() const;
  // A path by which another process can read it for as long as this object lives, whatever happens
  // to the file's name. Empty unless it has debug information of its own.
  [[nodiscard]] std::string lasting_path() const;

  // The page at which the first executable segment starts.
  [[nodiscard]] Address code_start() const { return code_start_; }
  [[nodiscard]] bool is_dynamic() const { return has_interpreter_; }
  [[nodiscard]] bool has_debug_info() const { return has_debug_info_ || separate_; }
  // Empty unless the debug information is in a file of its own.
  [[nodiscard]] const std::string& debug_file() const { return separate_path_; }
  // Tries debuginfod, once, if there is no debug information. Returns whether that found some.
  bool download_debug_info();

  // Of a function or a variable, by its exact linker name.
  [[nodiscard]] std::optional<Address> exported(std::string_view name) const;
  [[nodiscard]] std::optional<Address> any_symbol(std::string_view name) const;
  [[nodiscard]] std::optional<Symbol> function_at(Address address);
  // Every function whose linker name has `part` in it.
  [[nodiscard]] std::vector<Symbol> functions_containing(std::string_view part) const;
  [[nodiscard]] std::vector<Symbol> variables_containing(std::string_view part) const;

  struct Relocation {
    unsigned type = 0;
    std::string_view symbol;  // empty for one of the file's own
    Address slot = 0;
    std::int64_t addend = 0;
  };
  [[nodiscard]] std::vector<Relocation> relocations();
  // Where the dynamic linker puts the address of the variable, if the file's code looks there.
  [[nodiscard]] std::optional<Address> import_slot(std::string_view name);

  struct Links {
    std::vector<std::string> needed;
    std::string run_path;
  };
  [[nodiscard]] Links links() const;

  // Null if there is none.
  [[nodiscard]] DebugInfo* debug_info();
  [[nodiscard]] Dwarf_CFI_s* unwind_tables();

 private:
  struct SymbolTable;

  ElfFile() = default;
  bool take_debug_file(const std::string& path);
  bool read_headers();
  [[nodiscard]] SymbolTable table(bool exported_only) const;

  Descriptor file_;
  std::int64_t built_at_ = 0;
  std::uint64_t device_ = 0;
  std::uint64_t inode_ = 0;
  std::optional<std::map<std::string_view, Address>> import_slots_;
  std::string image_;
  Elf* elf_ = nullptr;
  Address code_start_ = 0;
  bool has_interpreter_ = false;
  bool has_debug_info_ = false;
  std::size_t full_symbols_section_ = 0;
  std::size_t dynamic_symbols_section_ = 0;
  std::size_t versions_section_ = 0;
  std::map<Address, std::optional<Symbol>> looked_up_;
  std::vector<Symbol> sorted_functions_;
  std::unique_ptr<DebugInfo> debug_info_;
  std::shared_ptr<ElfFile> separate_;
  std::string separate_path_;
  bool download_tried_ = false;
  Dwarf_CFI_s* unwind_tables_ = nullptr;
};

}  // namespace sonde
