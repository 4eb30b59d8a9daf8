#include "device/rocm/rocm_core.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "device/choice.h"

namespace sonde {
namespace {

constexpr GElf_Word core_state_note = 33;  // NT_AMDGPU_CORE_STATE

bool has_state_note(Elf* elf, const GElf_Phdr& segment) {
  Elf_Data* notes = elf_getdata_rawchunk(elf, static_cast<std::int64_t>(segment.p_offset),
                                         segment.p_filesz, ELF_T_NHDR);
  GElf_Nhdr note{};
  std::size_t name = 0;
  std::size_t content = 0;
  for (std::size_t at = 0;
       notes != nullptr && (at = gelf_getnote(notes, at, &note, &name, &content)) != 0;) {
    const std::string_view owner(static_cast<const char*>(notes->d_buf) + name, note.n_namesz);
    if (note.n_type == core_state_note && owner.starts_with("AMDGPU")) return true;
  }
  return false;
}

}  // namespace

bool has_amd_gpu_state(const Descriptor& core) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(core.get(), ELF_C_READ, nullptr),
                                                     &elf_end);
  std::size_t count = 0;
  if (!elf || elf_getphdrnum(elf.get(), &count) != 0) return false;
  for (std::size_t i = 0; i < count; ++i) {
    GElf_Phdr segment{};
    if (gelf_getphdr(elf.get(), static_cast<int>(i), &segment) == nullptr) return false;
    if (segment.p_type == PT_NOTE && has_state_note(elf.get(), segment)) return true;
  }
  return false;
}

Descriptor merge_amd_cores(const std::string& host, const std::string& gpu) {
  const std::optional<std::string> tool = find_vendor_tool(Vendor::rocm, "roccoremerge");
  if (!tool) {
    throw Error(ErrorCode::usage, "an AMD GPU's core needs roccoremerge, which was not found",
                "It comes with rocgdb (the package rocm-gdb); or set ROCM_PATH.");
  }
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "sonde-core-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw system_error("cannot make " + folder);
  const std::string path = folder + "/merged";
  const Descriptor output(memfd_create("roccoremerge", MFD_CLOEXEC));
  const ExitStatus status =
      wait_for_child(start_child({.program = *tool,
                                  .arguments = {*tool, path, real_path(host), real_path(gpu)},
                                  .streams = {-1, output.get(), output.get()}}));
  Descriptor merged(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::filesystem::remove_all(folder, ignored);
  if (status.code == 0 && merged) return merged;
  const std::string said = read_file(fmt::format("/proc/self/fd/{}", output.get())).value_or("");
  throw Error(ErrorCode::usage,
              fmt::format("roccoremerge can't join {} and {}: {}", host, gpu, trim(said)),
              "They must be whole, and from one run, and TMPDIR needs room for both.");
}

}  // namespace sonde
