// A core file of a Linux process, from the kernel or from gcore.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "target/freeze.h"
#include "target/modules.h"

namespace sonde {

class CoreFile final : public Memory {
 public:
  struct Signal {
    int number = 0;  // 0 if the process was only paused
    int code = 0;
    Address address = 0;
  };

  // The program's files are looked for below `sysroot`. Throws ErrorCode::usage.
  CoreFile(const std::string& path, std::string sysroot);

  // What the core leaves out, such as code, comes from the files that were mapped.
  std::size_t read_some(Address address, void* buffer, std::size_t size) const override;
  std::size_t write_some(Address /*address*/, const void* /*buffer*/,
                         std::size_t /*size*/) override {
    return 0;
  }

  [[nodiscard]] Modules modules() const { return {modules_, executable_, *this}; }
  [[nodiscard]] std::string local_path(const std::string& path) const { return sysroot_ + path; }

  ProcessId process = 0;
  std::string name;
  std::string command;
  RegistersByThread threads;
  ThreadId first_thread = 0;  // the one that got the signal
  Signal signal;
  std::map<unsigned, std::string> sondes_notes;  // by type
  // What limits the reading: missing or changed files, or a truncated core.
  std::vector<std::string> warnings;

 private:
  struct Segment {
    Address start = 0;
    Address end = 0;
    std::uint64_t offset = 0;
    std::uint64_t stored = 0;
    std::string path;  // for a mapped file
  };

  void read_notes(const std::string& notes);
  void take_note(unsigned type, std::string_view data);
  void take_files(std::string_view data);
  void find_modules();
  void add_module(const Segment& first);
  std::size_t read_piece(Address address, char* buffer, std::size_t size) const;

  Descriptor file_;
  std::int64_t made_at_ = 0;
  std::string sysroot_;
  std::vector<Segment> segments_;
  std::vector<Segment> mapped_;
  Address entry_ = 0;
  Address vdso_ = 0;
  std::string executable_;
  std::vector<ModulePtr> modules_;
};

// Sonde's own libraries are, since an upgrade replaces them.
bool is_kept_in_saved_cores(std::string_view library);

}  // namespace sonde
