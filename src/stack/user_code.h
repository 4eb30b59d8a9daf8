// Tells the user's code from the glue around it. A step stops only in the first, and a stack hides
// the second. Some code is neither, such as a library with no debug information.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"
#include "target/modules.h"

namespace sonde {

class UserCode {
 public:
  // Without `just_my_code`, libraries that have sources count as the user's too.
  UserCode() = default;
  explicit UserCode(bool just_my_code) : just_my_code_(just_my_code) {}

  // Whose glue it is, or empty.
  static std::string_view glue_of(const Module& module);
  std::string_view glue_of(const Module& module, const Scope& scope);
  std::string_view glue_of_python(const std::string& path);

  // Whether the user may have built it.
  [[nodiscard]] bool may_be_users(const Module& module) const;
  bool is_users(const Module& module, const Scope& scope);
  bool is_users_source(const std::string& path);
  [[nodiscard]] bool is_users_python(std::string_view path) const;
  [[nodiscard]] bool just_my_code() const { return just_my_code_; }

  // Where the user's statements start in the module's file. Only the first call for a file is slow.
  const std::vector<Address>& statements_in(Module& module);
  // Where functions start in a module that the user seems to have built with no debug information.
  std::vector<Address> entries_without_lines(Module& module) const;
  // What to tell the user when a step has passed over such a module. Empty after the first time.
  std::string excuse(const Module& module);
  // What to tell the user, once, if the frame's source has changed since its library was built.
  std::string warn_if_stale(const Frame& frame);

  // Globs of files and functions that a step doesn't stop in.
  void skip(std::vector<std::string> patterns);
  [[nodiscard]] const std::vector<std::string>& skipped() const { return skipped_; }

 private:
  struct Source {
    std::string_view glue;
    bool is_users = false;
  };
  struct Statements {
    std::shared_ptr<void> owner;  // keeps the key's address from being reused
    std::vector<Address> in_file;
  };

  const Source& source(const std::string& path);
  // Drops what was concluded before a `directory` or a substitute path.
  void follow_source_search();

  int search_generation_ = 0;
  bool just_my_code_ = true;
  std::vector<std::string> skipped_;
  std::set<std::string> excused_;
  std::set<std::string> stale_;
  std::map<std::string, Source> sources_;
  std::map<const ElfFile*, Statements> statements_;
};

}  // namespace sonde
