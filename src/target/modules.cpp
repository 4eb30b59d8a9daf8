#include "target/modules.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "target/elf_image.h"
#include "target/names.h"
#include "target/permission.h"

namespace sonde {
namespace {

constexpr std::string_view vdso = "[vdso]";
// The kernel adds it to the path of a file that has been deleted or replaced.
constexpr std::string_view deleted_mark = " (deleted)";

struct Mapping {
  Address start, end;
  bool is_code;
  std::uint64_t offset;
  std::uint64_t inode;
  std::string_view path;
  bool is_deleted;
};

// "7f00-7f10 r-xp 00001000 fe:00 1234    /usr/lib/libm.so.6". Nothing unless it is of a file.
std::optional<Mapping> parse_mapping(std::string_view line) {
  std::array<std::string_view, 5> fields;
  for (std::string_view& field : fields) {
    field = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(line.size(), field.size() + 1));
  }
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
  if (!line.starts_with('/') && line != vdso) return std::nullopt;
  const std::size_t dash = fields[0].find('-');
  const bool is_deleted = line.ends_with(deleted_mark);
  return Mapping{parse_hex(fields[0].substr(0, dash)).value_or(0),
                 parse_hex(fields[0].substr(dash + 1)).value_or(0),
                 contains(fields[1], "x"),
                 parse_hex(fields[2]).value_or(0),
                 static_cast<std::uint64_t>(parse_integer(fields[4]).value_or(0)),
                 line.substr(0, line.size() - (is_deleted ? deleted_mark.size() : 0)),
                 is_deleted};
}

std::string memory_map_of(ProcessId process) {
  return read_file(fmt::format("/proc/{}/maps", process)).value_or("");
}

}  // namespace

std::string file_mapped_at(ProcessId process, Address address) {
  const std::string map = memory_map_of(process);
  for (const std::string_view line : split(map, '\n')) {
    const std::optional<Mapping> each = parse_mapping(line);
    if (each && each->start <= address && address < each->end) return std::string(each->path);
  }
  return {};
}

Module::Module(std::string path, std::uint64_t inode, Address start, Address end,
               const Memory& memory, Origin origin)
    : path_(std::move(path)),
      origin_(std::move(origin)),
      inode_(inode),
      start_(start),
      end_(end),
      memory_(memory) {}

Address Module::header() {
  const std::string map =
      origin_.header == 0 && origin_.process != 0 ? memory_map_of(origin_.process) : "";
  for (const std::string_view line : split(map, '\n')) {
    const std::optional<Mapping> each = parse_mapping(line);
    if (each && each->offset == 0 && each->path == path_ && each->start <= start_)
      origin_.header = each->start;
  }
  return origin_.header;
}

// An overlay file system may show the map another inode than it shows stat().
bool Module::is_mapped(const ElfFile& file) {
  if (origin_.process == 0 || (file.inode() == inode_ && !origin_.is_deleted)) return true;
  std::string page(file.first_page().size(), '\0');
  memory_.read_some(header(), page.data(), page.size());
  const std::string id = build_id_in(page);
  return id.empty() ? !origin_.is_deleted && page == file.first_page()
                    : id == build_id_in(file.first_page());
}

void Module::hold_file() {
  if (std::exchange(is_held_, true) || path_ == vdso) return;
  file_ = ElfFile::open_alone(origin_.path);
  if (file_ && is_mapped(*file_)) return;
  file_.reset();
  if (origin_.process == 0) return;
  // The first needs a privilege. The second is the executable's, whatever has become of its name.
  for (const std::string& link :
       {fmt::format("/proc/{}/map_files/{:x}-{:x}", origin_.process, start_, end_),
        fmt::format("/proc/{}/exe", origin_.process)}) {
    file_ = ElfFile::open_alone(link);
    if (file_ && (!link.ends_with("exe") || file_->inode() == inode_ || is_mapped(*file_))) return;
    file_.reset();
  }
}

ElfFile* Module::file() {
  if (std::exchange(opened_, true)) return file_.get();
  hold_file();
  if (path_ == vdso) {
    std::string image(end_ - start_, '\0');
    image.resize(memory_.read_some(start_, image.data(), image.size()));
    file_ = ElfFile::from_image(std::move(image));
    return file_.get();
  }
  if (!file_ && header() != 0) {
    file_ = ElfFile::from_image(image_from_memory(memory_, header()));
    is_from_memory_ = true;
  }
  if (file_) file_->find_debug_file(origin_.path.empty() ? path_ : origin_.path);
  return file_.get();
}

bool Module::is_replaced() {
  if (path_ == vdso) return false;
  if (file() != nullptr && !is_from_memory_) return !file_->is_at(origin_.path);
  // Code that a compiler has generated into a file that never had a name is no replaced library.
  return origin_.path.empty() ||
         (origin_.is_deleted && file() != nullptr && !path_.starts_with("/memfd:"));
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
      if (known->path() != path || known->is_replaced()) return false;
      continue;
    }
    const auto module = std::make_shared<Module>(path, status.st_ino, start, end, memory_,
                                                 Module::Origin{root + path, process_});
    module->hold_file();
    modules_.insert(std::ranges::upper_bound(modules_, start, {}, &Module::start), module);
  }
  return true;
}

void Modules::refresh() {
  if (process_ == 0) return;
  const std::string root = this->root();
  const std::string map = memory_map_of(process_);
  if (executable_path_.empty()) {
    std::error_code gone;
    executable_path_ = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process_), gone);
    if (executable_path_.ends_with(deleted_mark))
      executable_path_.resize(executable_path_.size() - deleted_mark.size());
  }
  std::vector<ModulePtr> fresh;
  std::optional<Mapping> previous;
  for (const std::string_view line : split(map, '\n')) {
    const std::optional<Mapping> mapping = parse_mapping(line);
    if (!mapping || !mapping->is_code) continue;
    if (previous && previous->inode == mapping->inode && previous->path == mapping->path) {
      fresh.back()->extend_to(mapping->end);
      continue;
    }
    previous = mapping;
    auto module = std::make_shared<Module>(
        std::string(mapping->path), mapping->inode, mapping->start, mapping->end, memory_,
        Module::Origin{root + std::string(mapping->path), process_, 0, mapping->is_deleted});
    const ModulePtr known = at(mapping->start);
    fresh.push_back(known && known->same_as(*module) ? known : module);
    fresh.back()->hold_file();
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
