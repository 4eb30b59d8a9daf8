#include "target/elf_image.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"

namespace sonde {
namespace {

constexpr Address smallest_page = 4096;
constexpr std::size_t largest_table = std::size_t{1} << 29U;

// Collects sections from a module's memory, and lays them out as a file.
class ImageWriter {
 public:
  ImageWriter(const Memory& memory, Address header)
      : memory_(memory),
        image_(memory.read_bytes(header, smallest_page)),
        segments_(segments_in(image_)) {
    const auto lowest = std::ranges::find(segments_, PT_LOAD, &Elf64_Phdr::p_type);
    if (lowest != segments_.end()) bias_ = header - (lowest->p_vaddr & ~(smallest_page - 1));
  }

  std::string write() {
    if (segments_.empty()) return {};
    for (const Elf64_Phdr& each : segments_) {
      if (each.p_type == PT_DYNAMIC) add_symbols(each);
      if (each.p_type == PT_GNU_EH_FRAME) add_unwind_tables(each);
      if (each.p_type == PT_NOTE)
        add(".note", SHT_NOTE, each.p_vaddr, each.p_filesz).sh_addralign = each.p_align;
    }
    Elf64_Shdr& names = add(".shstrtab", SHT_STRTAB, 0, 0);
    names.sh_size = names_.size();
    image_ += names_;
    pad();
    auto header = take<Elf64_Ehdr>(image_);
    header.e_shoff = image_.size();
    header.e_shnum = sections_.size();
    header.e_shstrndx = sections_.size() - 1;
    header.e_shentsize = sizeof(Elf64_Shdr);
    image_.replace(0, sizeof header, reinterpret_cast<const char*>(&header), sizeof header);
    return image_.append(reinterpret_cast<const char*>(sections_.data()),
                         sections_.size() * sizeof(Elf64_Shdr));
  }

 private:
  void pad() { image_.resize((image_.size() + 7) / 8 * 8); }

  // `address` is the file's.
  Elf64_Shdr& add(std::string_view name, unsigned type, Address address, std::size_t size) {
    if (size > largest_table) throw Error(ErrorCode::memory_fault, "a table is too large");
    pad();
    sections_.push_back({.sh_name = static_cast<Elf64_Word>(names_.size()),
                         .sh_type = type,
                         .sh_flags = SHF_ALLOC,
                         .sh_addr = address,
                         .sh_offset = image_.size(),
                         .sh_size = size,
                         .sh_addralign = 1});
    names_.append(name).push_back('\0');
    image_ += memory_.read_bytes(bias_ + address, size);
    return sections_.back();
  }

  // The hash table has the only count of the symbols: its last chain ends at the last one.
  std::size_t count_by_gnu_hash(Address table) {
    const auto [buckets, first, filter_words, shift] =
        memory_.read<std::array<std::uint32_t, 4>>(table);
    const Address start = table + 16 + Address{filter_words} * sizeof(Address);
    if (buckets > largest_table / 4) return 0;
    const std::string heads = memory_.read_bytes(start, std::size_t{buckets} * 4);
    std::size_t last = 0;
    for (std::size_t at = 0; at < heads.size(); at += 4)
      last = std::max<std::size_t>(last, take<std::uint32_t>(heads, at));
    if (last < first) return first;
    while (memory_.read<std::uint32_t>(start + heads.size() + (last - first) * 4) % 2 == 0) ++last;
    return last + 1;
  }

  void add_symbols(const Elf64_Phdr& dynamic) {
    std::map<Elf64_Sxword, Address> entries;
    for (Address at = 0; at < std::min<Address>(dynamic.p_filesz, smallest_page * 16);
         at += sizeof(Elf64_Dyn)) {
      const auto entry = memory_.read<Elf64_Dyn>(bias_ + dynamic.p_vaddr + at);
      entries.emplace(entry.d_tag, entry.d_un.d_val);
    }
    // glibc adds the bias to these in place, and musl doesn't.
    const auto in_file = [&](Elf64_Sxword tag) {
      return entries[tag] - (entries[tag] >= bias_ ? bias_ : 0);
    };
    if (!entries.contains(DT_SYMTAB)) return;
    const std::size_t count = entries.contains(DT_GNU_HASH)
                                  ? count_by_gnu_hash(bias_ + in_file(DT_GNU_HASH))
                                  : memory_.read<std::uint32_t>(bias_ + in_file(DT_HASH) + 4);
    add(".dynstr", SHT_STRTAB, in_file(DT_STRTAB), entries[DT_STRSZ]);
    Elf64_Shdr& symbols = add(".dynsym", SHT_DYNSYM, in_file(DT_SYMTAB), count * sizeof(Elf64_Sym));
    symbols.sh_link = sections_.size() - 2;
    symbols.sh_entsize = sizeof(Elf64_Sym);
  }

  // The index says where the tables start. They end, at the latest, with their segment.
  void add_unwind_tables(const Elf64_Phdr& index) {
    constexpr std::uint8_t relative_32_bits = 0x1b;
    if (memory_.read<std::uint8_t>(bias_ + index.p_vaddr + 1) != relative_32_bits) return;
    const Address start = index.p_vaddr + 4 + memory_.read<std::int32_t>(bias_ + index.p_vaddr + 4);
    for (const Elf64_Phdr& each : segments_) {
      if (each.p_type != PT_LOAD || start - each.p_vaddr >= each.p_filesz) continue;
      add(".eh_frame_hdr", SHT_PROGBITS, index.p_vaddr, index.p_filesz);
      add(".eh_frame", SHT_PROGBITS, start, each.p_vaddr + each.p_filesz - start);
    }
  }

  const Memory& memory_;
  std::string image_;
  std::vector<Elf64_Phdr> segments_;
  Address bias_ = 0;
  std::vector<Elf64_Shdr> sections_{1};
  std::string names_{'\0'};
};

}  // namespace

void for_each_note(
    std::string_view notes,
    const std::function<void(std::string_view owner, unsigned type, std::string_view data)>& use) {
  const auto padded = [](std::size_t size) { return (size + 3) & ~std::size_t{3}; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    const auto note = take<Elf64_Nhdr>(notes);
    const std::size_t start = sizeof note + padded(note.n_namesz);
    if (start + note.n_descsz > notes.size()) return;
    use(notes.substr(sizeof note, note.n_namesz), note.n_type, notes.substr(start, note.n_descsz));
    notes.remove_prefix(std::min(notes.size(), start + padded(note.n_descsz)));
  }
}

std::vector<Elf64_Phdr> segments_in(std::string_view first_page) {
  const auto header = take<Elf64_Ehdr>(first_page);
  std::vector<Elf64_Phdr> segments;
  for (std::size_t i = 0; first_page.starts_with(ELFMAG) && i < header.e_phnum; ++i)
    segments.push_back(take<Elf64_Phdr>(first_page, header.e_phoff + i * sizeof(Elf64_Phdr)));
  return segments;
}

std::string build_id_in(std::string_view first_page) {
  std::string id;
  for (const Elf64_Phdr& segment : segments_in(first_page)) {
    if (segment.p_type != PT_NOTE || segment.p_offset > first_page.size()) continue;
    for_each_note(first_page.substr(segment.p_offset, segment.p_filesz),
                  [&](std::string_view, unsigned type, std::string_view data) {
                    if (type != NT_GNU_BUILD_ID) return;
                    for (const unsigned char byte : data) id += fmt::format("{:02x}", byte);
                  });
  }
  return id;
}

std::string image_from_memory(const Memory& memory, Address header) {
  try {
    return ImageWriter(memory, header).write();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::memory_fault) throw;
    return {};
  }
}

}  // namespace sonde
