#include "target/core_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/descriptor.h"
#include "base/error.h"
#include "target/elf_image.h"

namespace sonde {
namespace {

template <class T>
std::string_view bytes_in(const T* objects, std::size_t count) {
  return {reinterpret_cast<const char*>(objects), count * sizeof(T)};
}

class CoreEditor {
 public:
  CoreEditor(const std::string& path, const Memory& memory)
      : path_(path), memory_(memory), file_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    if (!file_) fail();
    header_ = take<Elf64_Ehdr>(read(0, sizeof header_));
    const std::size_t count =
        header_.e_phnum == PN_XNUM
            ? take<Elf64_Shdr>(read(header_.e_shoff, sizeof(Elf64_Shdr))).sh_info
            : header_.e_phnum;
    const std::string table = read(header_.e_phoff, count * sizeof(Elf64_Phdr));
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Phdr))
      segments_.push_back(take<Elf64_Phdr>(table, at));
  }

  void fill_in_segments() {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD) fill_in(segment);
    }
  }

  void add_module(Module& module) {
    for (const Elf64_Phdr& part : segments_in(read_memory(module.loaded(Address{0}), page))) {
      if (part.p_type != PT_LOAD) continue;
      const Address start = module.loaded(part.p_vaddr) & ~(page - 1);
      const Address end = (module.loaded(part.p_vaddr + part.p_memsz) + page - 1) & ~(page - 1);
      const auto is_within = [&](const Elf64_Phdr& each) {
        return each.p_type == PT_LOAD && each.p_vaddr < end && start < each.p_vaddr + each.p_memsz;
      };
      const auto is_stored = [&](const Elf64_Phdr& each) {
        return is_within(each) && each.p_filesz > 0;
      };
      if (std::ranges::any_of(segments_, is_stored)) continue;
      std::erase_if(segments_, is_within);
      add_segment({.p_type = PT_LOAD, .p_flags = part.p_flags, .p_vaddr = start},
                  read_memory(start, end - start));
    }
  }

  void add_note(std::uint32_t type, std::string text) {
    const auto pad = [](std::string& bytes) { bytes.resize((bytes.size() + 3) & ~std::size_t{3}); };
    std::string owner = std::string(sondes_note_owner) + '\0';
    const Elf64_Nhdr note{static_cast<Elf64_Word>(owner.size()),
                          static_cast<Elf64_Word>(text.size()), type};
    pad(owner);
    pad(text);
    add_segment({.p_type = PT_NOTE, .p_flags = PF_R},
                std::string(bytes_in(&note, 1)) + owner + text);
  }

  // The header changes last, so a core that runs out of space here is still gdb's whole one.
  void write_table() {
    if (segments_.size() >= PN_XNUM || header_.e_phnum == PN_XNUM) return;
    header_.e_phoff = append(bytes_in(segments_.data(), segments_.size()));
    header_.e_phnum = static_cast<Elf64_Half>(segments_.size());
    write(0, bytes_in(&header_, 1));
  }

 private:
  static constexpr std::uint64_t page = 4096;
  static constexpr std::uint64_t chunk = std::uint64_t{1} << 20U;

  static bool is_zeros(std::string_view bytes) {
    return bytes.empty() ||
           (bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
  }

  // gdb copies a chunk at a time, so what it has left out is whole chunks at the end.
  void fill_in(const Elf64_Phdr& segment) {
    for (std::uint64_t end = segment.p_filesz; end > 0;) {
      const std::uint64_t start = (end - 1) / chunk * chunk;
      const std::string stored = read(segment.p_offset + start, end - start);
      const std::string bytes = read_memory(segment.p_vaddr + start, end - start);
      if (stored != bytes) write(segment.p_offset + start, bytes);
      if (!is_zeros(stored)) return;
      end = start;
    }
  }

  // Zeros for the pages that can't be read.
  [[nodiscard]] std::string read_memory(Address address, std::size_t size) const {
    std::string bytes(size, '\0');
    for (std::size_t at = 0; at < size; at += page)
      at += memory_.read_some(address + at, &bytes[at], size - at);
    return bytes;
  }

  void add_segment(Elf64_Phdr segment, std::string_view bytes) {
    segment.p_offset = append(bytes);
    segment.p_filesz = bytes.size();
    segment.p_memsz = segment.p_type == PT_LOAD ? bytes.size() : 0;
    segment.p_align = 1;
    segments_.push_back(segment);
  }

  std::uint64_t append(std::string_view bytes) {
    const std::uint64_t offset = (lseek(file_.get(), 0, SEEK_END) + 7) & ~7;
    write(offset, bytes);
    return offset;
  }

  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t size) const {
    std::string bytes(size, '\0');
    if (pread(file_.get(), bytes.data(), size, static_cast<off_t>(offset)) < 0) fail();
    return bytes;
  }

  void write(std::uint64_t offset, std::string_view bytes) {
    if (lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET) < 0 ||
        !write_all(file_.get(), bytes))
      fail();
  }

  [[noreturn]] void fail() const {
    throw Error(ErrorCode::system, fmt::format("{} is incomplete: {}", path_, std::strerror(errno)),
                "Check the free space there, and save it again.");
  }

  const std::string& path_;
  const Memory& memory_;
  Descriptor file_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
};

}  // namespace

void complete_core(const std::string& path, const Memory& memory, const CoreAdditions& additions) {
  CoreEditor core(path, memory);
  core.fill_in_segments();
  for (const ModulePtr& module : additions.modules) core.add_module(*module);
  core.add_note(additions.note_type, additions.note);
  core.write_table();
}

}  // namespace sonde
