#include "target/modules.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "target/names.h"
#include "target/permission.h"

namespace sonde {
namespace {

constexpr std::string_view vdso = "[vdso]";

struct CodeMapping {
  Address start, end;
  std::uint64_t inode;
  std::string_view path;
};

// "7f00-7f10 r-xp 00001000 fe:00 1234    /usr/lib/libm.so.6"
std::optional<CodeMapping> parse_code_mapping(std::string_view line) {
  std::array<std::string_view, 5> fields;
  for (std::string_view& field : fields) {
    field = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(line.size(), field.size() + 1));
  }
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
  if (!contains(fields[1], "x") || (!line.starts_with('/') && line != vdso)) return std::nullopt;
  const std::size_t dash = fields[0].find('-');
  return CodeMapping{parse_hex(fields[0].substr(0, dash)).value_or(0),
                     parse_hex(fields[0].substr(dash + 1)).value_or(0),
                     static_cast<std::uint64_t>(parse_integer(fields[4]).value_or(0)), line};
}

}  // namespace

Module::Module(std::string path, std::uint64_t inode, Address start, Address end,
               const Memory& memory, std::optional<std::string> found_at)
    : path_(std::move(path)),
      found_at_(std::move(found_at)),
      inode_(inode),
      start_(start),
      end_(end),
      memory_(memory) {}

ElfFile* Module::file() {
  if (std::exchange(opened_, true)) return file_.get();
  if (path_ == vdso) {
    std::string image(end_ - start_, '\0');
    image.resize(memory_.read_some(start_, image.data(), image.size()));
    file_ = ElfFile::from_image(std::move(image));
  } else {
    // The kernel adds " (deleted)" to the path of a replaced file, so that one isn't found.
    file_ = ElfFile::open(found_at_.value_or(path_));
  }
  return file_.get();
}

std::vector<Address> Module::loaded(std::vector<Address> in_file) {
  const Address offset = bias();
  for (Address& address : in_file) address += offset;
  return in_file;
}

std::optional<Address> Module::exported(std::string_view name) {
  const std::optional<Address> found = file() != nullptr ? file()->exported(name) : std::nullopt;
  return found ? std::optional(loaded(*found)) : std::nullopt;
}

Scope Module::symbol_at(Address address) {
  const auto symbol = file() != nullptr ? file()->function_at(in_file(address)) : std::nullopt;
  if (!symbol) return {};
  return {.name = function_name(symbol->name), .linker_name = std::string(symbol->name)};
}

const std::vector<Scope>& Module::scopes_at(Address address) {
  std::vector<Scope>& scopes = scopes_[address];
  if (!scopes.empty()) return scopes;
  if (DebugInfo* info = debug_info()) scopes = info->scopes_at(in_file(address));
  if (scopes.empty()) scopes.emplace_back();
  // DWARF gives no qualified name to a function with internal linkage, but its symbol has one.
  Scope& real = scopes.back();
  if (real.linker_name.empty() && file() != nullptr) {
    if (const std::optional<Symbol> symbol = file()->function_at(in_file(address))) {
      real.linker_name = symbol->name;
      real.name = function_name(symbol->name);
    }
  }
  return scopes;
}

std::string Modules::root() const {
  return shares_namespace(process_, "mnt") ? "" : fmt::format("/proc/{}/root", process_);
}

bool Modules::add(const std::vector<AddressRange>& code) {
  const std::string root = this->root();
  for (const auto [start, end] : code) {
    std::error_code failure;
    const std::string path = std::filesystem::read_symlink(
        fmt::format("/proc/{}/map_files/{:x}-{:x}", process_, start, end), failure);
    struct stat status {};
    if (failure || stat((root + path).c_str(), &status) != 0) return false;
    if (const ModulePtr known = at(start)) {
      if (known->path() != path) return false;
      continue;
    }
    modules_.insert(
        std::ranges::upper_bound(modules_, start, {}, &Module::start),
        std::make_shared<Module>(path, status.st_ino, start, end, memory_, root + path));
  }
  return true;
}

void Modules::refresh() {
  if (process_ == 0) return;
  const std::string root = this->root();
  const std::string map = read_file(fmt::format("/proc/{}/maps", process_)).value_or("");
  if (executable_path_.empty()) {
    std::error_code gone;
    executable_path_ = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process_), gone);
  }
  std::vector<ModulePtr> fresh;
  std::optional<CodeMapping> previous;
  for (const std::string_view line : split(map, '\n')) {
    const std::optional<CodeMapping> mapping = parse_code_mapping(line);
    if (!mapping) continue;
    if (previous && previous->inode == mapping->inode && previous->path == mapping->path) {
      fresh.back()->extend_to(mapping->end);
      continue;
    }
    previous = mapping;
    auto module =
        std::make_shared<Module>(std::string(mapping->path), mapping->inode, mapping->start,
                                 mapping->end, memory_, root + std::string(mapping->path));
    const ModulePtr known = at(mapping->start);
    fresh.push_back(known && known->same_as(*module) ? known : module);
  }
  // A process that is ending has an empty map.
  if (!fresh.empty()) modules_ = std::move(fresh);
}

ModulePtr Modules::at(Address address) const {
  const auto after = std::ranges::upper_bound(modules_, address, {}, &Module::start);
  return after != modules_.begin() && (*(after - 1))->contains(address) ? *(after - 1) : nullptr;
}

ModulePtr Modules::executable() const {
  const auto found = std::ranges::find(modules_, executable_path_, &Module::path);
  return found != modules_.end() ? *found : nullptr;
}

}  // namespace sonde
