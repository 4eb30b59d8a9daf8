#include "target/elf_file.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <tuple>
#include <utility>

#include "target/debug_files.h"
#include "target/debug_info.h"
#include "target/registers.h"

namespace sonde {

struct ElfFile::SymbolTable {
  std::span<const Elf64_Sym> entries;
  std::string_view names;
  std::span<const Elf64_Versym> versions;  // of a dynamic table

  [[nodiscard]] const char* name(const Elf64_Sym& entry) const {
    return entry.st_name < names.size() ? names.data() + entry.st_name : "";
  }
  [[nodiscard]] Symbol symbol(const Elf64_Sym& entry) const {
    // A version that is kept only for old programs can't be linked to, as libc's `step` can't.
    constexpr Elf64_Versym hidden = 0x8000;
    const auto index = static_cast<std::size_t>(&entry - entries.data());
    const bool obsolete = index < versions.size() && (versions[index] & hidden) != 0;
    return {name(entry), entry.st_value, entry.st_size,
            ELF64_ST_BIND(entry.st_info) != STB_LOCAL && !obsolete};
  }
  [[nodiscard]] bool may_have(std::string_view part) const {
    return memmem(names.data(), names.size(), part.data(), part.size()) != nullptr;
  }
  [[nodiscard]] std::vector<Symbol> containing(std::string_view part, int type) const {
    std::vector<Symbol> found;
    if (!may_have(part)) return found;
    const std::string terminated(part);
    for (const Elf64_Sym& entry : entries) {
      if (ELF64_ST_TYPE(entry.st_info) == type && entry.st_shndx != SHN_UNDEF &&
          std::strstr(name(entry), terminated.c_str()) != nullptr) {
        found.push_back(symbol(entry));
      }
    }
    return found;
  }
  [[nodiscard]] std::optional<Address> find(std::string_view wanted) const {
    if (!may_have(wanted)) return std::nullopt;
    for (const Elf64_Sym& entry : entries) {
      if (entry.st_shndx != SHN_UNDEF && wanted == name(entry)) return entry.st_value;
    }
    return std::nullopt;
  }
};

namespace {

constexpr Address page_mask = 0xfff;
// A scan of libtorch's table takes about a hundredth of the time that sorting it does.
constexpr std::size_t scans_before_sorting = 100;

bool is_function(const Elf64_Sym& entry) {
  return ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF;
}

// Of several names for one function, the public one: "read" rather than "__read".
bool better_alias(const Symbol& a, const Symbol& b) {
  const auto rank = [](const Symbol& symbol) {
    return std::tuple(!symbol.global, symbol.name.starts_with("__"), symbol.name.size());
  };
  return rank(a) < rank(b);
}

}  // namespace

std::shared_ptr<ElfFile> ElfFile::open(const std::string& path) {
  std::shared_ptr<ElfFile> file = open_alone(path);
  if (file) file->find_debug_file(path);
  return file;
}

void ElfFile::find_debug_file(const std::string& path) {
  if (has_debug_info()) return;
  for (const std::string& candidate : debug_file_candidates(elf_, path)) {
    if (take_debug_file(candidate)) break;
  }
}

bool ElfFile::is_at(const std::string& path) const {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

std::string_view ElfFile::first_page() const {
  std::size_t size = 0;
  const char* bytes = elf_rawfile(elf_, &size);
  return {bytes, std::min<std::size_t>(size, page_mask + 1)};
}

std::string ElfFile::lasting_path() const {
  return file_ ? fmt::format("/proc/{}/fd/{}", getpid(), file_.get()) : "";
}

bool ElfFile::take_debug_file(const std::string& path) {
  std::shared_ptr<ElfFile> file = open_alone(path);
  if (!file || !file->has_debug_info_ || !belongs_to(file->elf_, elf_)) return false;
  separate_ = std::move(file);
  separate_path_ = path;
  looked_up_.clear();
  sorted_functions_.clear();
  return true;
}

bool ElfFile::download_debug_info() {
  if (has_debug_info() || std::exchange(download_tried_, true)) return false;
  return take_debug_file(download_debug_file(elf_));
}

std::shared_ptr<ElfFile> ElfFile::open_alone(const std::string& path) {
  using Identity = std::tuple<dev_t, ino_t, time_t, long>;
  static std::map<Identity, std::weak_ptr<ElfFile>> opened;

  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!descriptor || fstat(descriptor.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  auto& known =
      opened[{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}];
  if (auto file = known.lock()) return file;

  elf_version(EV_CURRENT);
  std::shared_ptr<ElfFile> file(new ElfFile);
  file->elf_ = elf_begin(descriptor.get(), ELF_C_READ_MMAP, nullptr);
  if (!file->read_headers()) return {};
  // `sonde build` dates its products 1980 to 1982. Their ctime says when it did.
  constexpr time_t start_of_1983 = 410'227'200;
  const timespec built = status.st_mtime < start_of_1983 ? status.st_ctim : status.st_mtim;
  file->built_at_ = built.tv_sec * 1'000'000'000 + built.tv_nsec;
  file->device_ = status.st_dev;
  file->inode_ = status.st_ino;
  // A program can have more libraries than Sonde may have descriptors. Only libdw needs one, to
  // find split debug information.
  if (file->has_debug_info_) {
    file->file_ = std::move(descriptor);
  } else {
    elf_cntl(file->elf_, ELF_C_FDDONE);
  }
  known = file;
  return file;
}

std::shared_ptr<ElfFile> ElfFile::from_image(std::string image) {
  elf_version(EV_CURRENT);
  std::shared_ptr<ElfFile> file(new ElfFile);
  file->image_ = std::move(image);
  file->elf_ = elf_memory(file->image_.data(), file->image_.size());
  return file->read_headers() ? file : nullptr;
}

ElfFile::~ElfFile() {
  debug_info_.reset();
  if (unwind_tables_ != nullptr) dwarf_cfi_end(unwind_tables_);
  elf_end(elf_);
}

bool ElfFile::read_headers() {
  std::size_t segments = 0;
  if (elf_ == nullptr || gelf_getclass(elf_) != ELFCLASS64) return false;
  if (elf_getphdrnum(elf_, &segments) != 0) return false;
  for (std::size_t i = segments; i-- > 0;) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf_, static_cast<int>(i), &segment) == nullptr) return false;
    if (segment.p_type == PT_INTERP) has_interpreter_ = true;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      code_start_ = segment.p_vaddr & ~page_mask;
    }
  }
  std::size_t section_names = 0;
  if (elf_getshdrstrndx(elf_, &section_names) != 0) return true;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type == SHT_SYMTAB) full_symbols_section_ = elf_ndxscn(section);
    if (header.sh_type == SHT_GNU_versym) versions_section_ = elf_ndxscn(section);
    if (header.sh_type == SHT_DYNSYM) dynamic_symbols_section_ = elf_ndxscn(section);
    const char* name = elf_strptr(elf_, section_names, header.sh_name);
    if (name != nullptr && std::string_view(name).ends_with("debug_line")) has_debug_info_ = true;
  }
  return true;
}

ElfFile::SymbolTable ElfFile::table(bool exported_only) const {
  if (!exported_only && full_symbols_section_ == 0 && separate_) return separate_->table(false);
  const bool full = !exported_only && full_symbols_section_ != 0;
  const std::size_t index = full ? full_symbols_section_ : dynamic_symbols_section_;
  Elf_Scn* section = elf_getscn(elf_, index);
  GElf_Shdr header;
  if (index == 0 || gelf_getshdr(section, &header) == nullptr) return {};
  const Elf_Data* entries = elf_getdata(section, nullptr);
  const Elf_Data* names = elf_getdata(elf_getscn(elf_, header.sh_link), nullptr);
  if (entries == nullptr || names == nullptr || names->d_buf == nullptr) return {};
  SymbolTable found{
      {static_cast<const Elf64_Sym*>(entries->d_buf), entries->d_size / sizeof(Elf64_Sym)},
      {static_cast<const char*>(names->d_buf), names->d_size}};
  const bool is_versioned = !full && versions_section_ != 0;
  if (const Elf_Data* versions =
          is_versioned ? elf_getdata(elf_getscn(elf_, versions_section_), nullptr) : nullptr) {
    found.versions = {static_cast<const Elf64_Versym*>(versions->d_buf),
                      versions->d_size / sizeof(Elf64_Versym)};
  }
  return found;
}

std::optional<Address> ElfFile::exported(std::string_view name) const {
  return table(true).find(name);
}

std::optional<Address> ElfFile::any_symbol(std::string_view name) const {
  return table(false).find(name);
}

std::optional<Symbol> ElfFile::function_at(Address address) {
  if (const auto known = looked_up_.find(address); known != looked_up_.end()) return known->second;
  std::optional<Symbol> best;
  const auto consider = [&](const Symbol& symbol) {
    if (address - symbol.address < symbol.size && (!best || better_alias(symbol, *best))) {
      best = symbol;
    }
  };
  const SymbolTable symbols = table(false);
  if (looked_up_.size() < scans_before_sorting) {
    for (const Elf64_Sym& entry : symbols.entries) {
      if (address - entry.st_value < entry.st_size && is_function(entry)) {
        consider(symbols.symbol(entry));
      }
    }
    return looked_up_[address] = best;
  }
  if (sorted_functions_.empty()) {
    for (const Elf64_Sym& entry : symbols.entries) {
      if (is_function(entry) && entry.st_size > 0)
        sorted_functions_.push_back(symbols.symbol(entry));
    }
    std::ranges::sort(sorted_functions_, {}, &Symbol::address);
  }
  const auto after = std::ranges::upper_bound(sorted_functions_, address, {}, &Symbol::address);
  if (after == sorted_functions_.begin()) return std::nullopt;
  std::for_each(
      std::ranges::lower_bound(sorted_functions_, (after - 1)->address, {}, &Symbol::address),
      after, consider);
  return best;
}

std::vector<Symbol> ElfFile::functions_containing(std::string_view part) const {
  return table(false).containing(part, STT_FUNC);
}

std::vector<Symbol> ElfFile::variables_containing(std::string_view part) const {
  return table(false).containing(part, STT_OBJECT);
}

std::vector<ElfFile::Relocation> ElfFile::relocations() {
  std::vector<Relocation> all;
  const SymbolTable symbols = table(true);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_RELA) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Rela each;
    for (int i = 0; gelf_getrela(data, i, &each) != nullptr; ++i) {
      if (GELF_R_SYM(each.r_info) >= symbols.entries.size()) continue;
      all.push_back({static_cast<unsigned>(GELF_R_TYPE(each.r_info)),
                     symbols.name(symbols.entries[GELF_R_SYM(each.r_info)]), each.r_offset,
                     each.r_addend});
    }
  }
  return all;
}

std::optional<Address> ElfFile::import_slot(std::string_view name) {
  if (!import_slots_) {
    import_slots_.emplace();
    for (const Relocation& each : relocations()) {
      if (each.type == arch::global_data_relocation) import_slots_->emplace(each.symbol, each.slot);
    }
  }
  const auto found = import_slots_->find(name);
  return found != import_slots_->end() ? std::optional(found->second) : std::nullopt;
}

ElfFile::Links ElfFile::links() const {
  Links links;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) continue;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(elf_getdata(section, nullptr), i, &entry) != nullptr; ++i) {
      const char* text = elf_strptr(elf_, header.sh_link, entry.d_un.d_val);
      if (text == nullptr) continue;
      if (entry.d_tag == DT_NEEDED) links.needed.emplace_back(text);
      if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) links.run_path = text;
    }
  }
  return links;
}

DebugInfo* ElfFile::debug_info() {
  if (separate_) return separate_->debug_info();
  if (!debug_info_ && has_debug_info_) {
    debug_info_ = DebugInfo::open(elf_, code_start_);
    has_debug_info_ = debug_info_ != nullptr;
  }
  return debug_info_.get();
}

Dwarf_CFI_s* ElfFile::unwind_tables() {
  if (unwind_tables_ == nullptr) unwind_tables_ = dwarf_getcfi_elf(elf_);
  return unwind_tables_;
}

}  // namespace sonde
