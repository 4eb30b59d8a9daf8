#include "target/core_file.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "target/arch/arch.h"
#include "target/core_writer.h"
#include "target/elf_image.h"

namespace sonde {
namespace {

constexpr Address page_size = 4096;
constexpr std::size_t largest_notes = std::size_t{1} << 28U;

std::string read_at(const Descriptor& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(
      std::max<ssize_t>(0, pread(file.get(), bytes.data(), size, static_cast<off_t>(offset))));
  return bytes;
}

Descriptor open_to_read(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

CoreFile::CoreFile(const std::string& path, std::string sysroot)
    : file_(open_to_read(path)), sysroot_(std::move(sysroot)) {
  const auto refuse = [&](std::string_view cause, const std::string& remedy) {
    return Error(ErrorCode::usage, fmt::format("{} {}", path, cause), remedy);
  };
  if (!file_)
    throw refuse(fmt::format("can't be read: {}", std::strerror(errno)), "Name a core file.");
  const std::string start = read_at(file_, 0, sizeof(Elf64_Ehdr));
  const auto header = take<Elf64_Ehdr>(start);
  if (!start.starts_with(ELFMAG) || header.e_type != ET_CORE) {
    throw refuse("is not a core file",
                 "If it is compressed, unpack it: `coredumpctl dump -o FILE` or `apport-unpack`.");
  }
  if (header.e_machine != arch::elf_machine || header.e_ident[EI_CLASS] != ELFCLASS64)
    throw refuse("is the core of another kind of processor",
                 fmt::format("Sonde reads {} cores only.", arch::name));
  struct stat status {};
  fstat(file_.get(), &status);
  made_at_ = status.st_mtime;
  const auto size = static_cast<std::uint64_t>(status.st_size);
  std::uint64_t count = header.e_phnum;
  if (count == PN_XNUM)
    count = take<Elf64_Shdr>(read_at(file_, header.e_shoff, sizeof(Elf64_Shdr))).sh_info;
  const std::string table =
      read_at(file_, header.e_phoff, std::min(size, count * sizeof(Elf64_Phdr)));
  std::uint64_t whole_size = 0;
  for (std::size_t at = 0; at + sizeof(Elf64_Phdr) <= table.size(); at += sizeof(Elf64_Phdr)) {
    const auto each = take<Elf64_Phdr>(table, at);
    whole_size = std::max(whole_size, each.p_offset + each.p_filesz);
    if (each.p_type == PT_NOTE)
      read_notes(read_at(file_, each.p_offset, std::min({each.p_filesz, size, largest_notes})));
    if (each.p_type == PT_LOAD)
      segments_.push_back(
          {each.p_vaddr, each.p_vaddr + each.p_memsz, each.p_offset, each.p_filesz});
  }
  const char* remedy = "Check `ulimit -c` and the free space, and make it again.";
  if (threads.empty()) throw refuse("is truncated or damaged: it has no threads", remedy);
  if (whole_size > size) {
    warnings.push_back(
        fmt::format("The core is truncated: it has {} of its {} bytes, so stacks may end early. {}",
                    size, whole_size, remedy));
  }
  std::ranges::sort(segments_, {}, &Segment::start);
  std::ranges::sort(mapped_, {}, &Segment::start);
  find_modules();
}

void CoreFile::read_notes(const std::string& notes) {
  for_each_note(notes, [this](std::string_view owner, unsigned type, std::string_view data) {
    if (owner.starts_with("CORE")) take_note(type, data);
    if (owner.starts_with(sondes_note_owner)) sondes_notes[type] = data;
  });
}

void CoreFile::take_note(unsigned type, std::string_view data) {
  if (type == NT_PRSTATUS) {
    const auto status = take<elf_prstatus>(data);
    threads[status.pr_pid] =
        arch::thread_registers(take<user_regs_struct>(data, offsetof(elf_prstatus, pr_reg)));
    if (first_thread != 0) return;
    first_thread = status.pr_pid;
    signal.number = status.pr_cursig == SIGSTOP ? 0 : status.pr_cursig;
  } else if (type == NT_PRPSINFO) {
    const auto info = take<elf_prpsinfo>(data);
    process = info.pr_pid;
    name.assign(info.pr_fname, strnlen(info.pr_fname, sizeof info.pr_fname));
    command = trim({info.pr_psargs, strnlen(info.pr_psargs, sizeof info.pr_psargs)});
  } else if (type == NT_SIGINFO && threads.size() == 1) {
    const auto info = take<siginfo_t>(data);
    signal = {signal.number, info.si_code, reinterpret_cast<Address>(info.si_addr)};
  } else if (type == NT_AUXV) {
    for (std::size_t at = 0; at < data.size(); at += sizeof(Elf64_auxv_t)) {
      const auto entry = take<Elf64_auxv_t>(data, at);
      if (entry.a_type == AT_ENTRY) entry_ = entry.a_un.a_val;
      if (entry.a_type == AT_SYSINFO_EHDR) vdso_ = entry.a_un.a_val;
    }
  } else if (type == NT_FILE) {
    take_files(data);
  }
}

// A count and a unit; a start, an end and an offset for each; then the names.
void CoreFile::take_files(std::string_view data) {
  using Range = std::array<std::uint64_t, 3>;
  const auto [count, unit] = take<std::array<std::uint64_t, 2>>(data);
  data.remove_prefix(std::min(data.size(), sizeof count + sizeof unit));
  if (count > data.size() / sizeof(Range)) return;
  const std::vector<std::string_view> names = split(data.substr(count * sizeof(Range)), '\0');
  for (std::size_t i = 0; i < count && i < names.size(); ++i) {
    const auto [start, end, offset] = take<Range>(data, i * sizeof(Range));
    std::string_view path = names[i];
    constexpr std::string_view deleted = " (deleted)";
    const bool was_deleted = path.ends_with(deleted);
    if (was_deleted) path.remove_suffix(deleted.size());
    // Unless its build id says otherwise, a file that is newer than the core is another one.
    struct stat status {};
    const bool is_newer =
        stat(std::string(path).c_str(), &status) == 0 && status.st_mtime > made_at_;
    const bool is_doubtful = sysroot_.empty() && (was_deleted || is_newer);
    mapped_.push_back(
        {start, end, offset * unit, is_doubtful ? 0 : end - start, std::string(path)});
  }
}

bool is_kept_in_saved_cores(std::string_view library) {
  return base_name(library).starts_with("libsonde");
}

void CoreFile::add_module(const Segment& first) {
  const std::string path = first.path;
  const std::string here = read_at(open_to_read(local_path(path)), 0, page_size);
  std::string then(page_size, '\0');
  then.resize(read_some(first.start, then.data(), then.size()));
  const std::vector<Elf64_Phdr> segments = segments_in(then);
  const auto lowest = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
  const auto code = std::ranges::find_if(segments, [](const Elf64_Phdr& each) {
    return each.p_type == PT_LOAD && (each.p_flags & PF_X) != 0;
  });
  if (code == segments.end()) return;
  const Address bias = first.start - (lowest->p_vaddr & ~(page_size - 1));
  const std::string id = build_id_in(then);
  const bool is_same = id.empty() ? first.stored > 0 && then.starts_with(here) && !here.empty()
                                  : id == build_id_in(here);
  for (Segment& each : mapped_) {
    if (each.path == path) each.stored = is_same ? each.end - each.start : 0;
  }
  const bool is_in_core = !sondes_notes.empty() && is_kept_in_saved_cores(path);
  if (!is_same && !is_in_core) {
    warnings.push_back(fmt::format(
        "{} {}, so its frames have no names. Give --sysroot a folder with the one {}.",
        local_path(path), here.empty() ? "is missing" : "is another build than the program had",
        id.empty() ? "that it had" : "whose build id is " + id));
  }
  modules_.push_back(
      std::make_shared<Module>(local_path(path), 0, bias + (code->p_vaddr & ~(page_size - 1)),
                               bias + code->p_vaddr + code->p_memsz, *this,
                               Module::Origin{is_same ? local_path(path) : "", 0, first.start}));
  if (modules_.back()->contains(entry_)) executable_ = local_path(path);
}

void CoreFile::find_modules() {
  for (const Segment& each : mapped_) {
    if (each.offset == 0) add_module(each);
  }
  const auto vdso = std::ranges::find(segments_, vdso_, &Segment::start);
  if (vdso != segments_.end() && vdso->end - vdso->start < largest_notes)
    modules_.push_back(
        std::make_shared<Module>("[vdso]", 0, vdso->start, vdso->end, *this, Module::Origin{}));
  std::ranges::sort(modules_, {}, &Module::start);
}

std::size_t CoreFile::read_piece(Address address, char* buffer, std::size_t size) const {
  for (const std::vector<Segment>* list : {&segments_, &mapped_}) {
    const auto after = std::ranges::upper_bound(*list, address, {}, &Segment::start);
    if (after == list->begin()) continue;
    const Segment& segment = *(after - 1);
    const Address inside = address - segment.start;
    if (inside >= segment.stored) continue;
    const Descriptor other =
        segment.path.empty() ? Descriptor() : open_to_read(local_path(segment.path));
    return std::max<ssize_t>(0, pread((segment.path.empty() ? file_ : other).get(), buffer,
                                      std::min(size, segment.stored - inside),
                                      static_cast<off_t>(segment.offset + inside)));
  }
  return 0;
}

std::size_t CoreFile::read_some(Address address, void* buffer, std::size_t size) const {
  std::size_t done = 0;
  while (done < size) {
    const std::size_t count =
        read_piece(address + done, static_cast<char*>(buffer) + done, size - done);
    if (count == 0) break;
    done += count;
  }
  return done;
}

}  // namespace sonde
