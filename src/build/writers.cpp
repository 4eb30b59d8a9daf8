#include "build/writers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>

#include "base/child.h"
#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "build/products.h"
#include "build/tools.h"
#include "runtime/build/dates.h"

namespace sonde::build {
namespace {

using FilePath = std::filesystem::path;

int run_plainly(const std::string& path, const Words& words) {
  // What the tool itself runs, as gcc runs ld, must not be sent here again.
  const std::string preload = environment_variable("LD_PRELOAD");
  std::vector<std::string_view> libraries = split(preload, ':');
  std::erase(libraries, environment_variable(library_variable));
  setenv("LD_PRELOAD", fmt::format("{}", fmt::join(libraries, ":")).c_str(), 1);
  unsetenv(view_variable);
  return wait_for_child(
             start_child({.program = path, .arguments = words, .ends_with_parent = true}))
      .code;
}

void date_product(const std::string& path) {
  date_as_debug(path, tag_for(Settings::from_text(environment_variable(settings_variable))));
}

// The name that a product has until it is dated. Only its suffix differs, so the files that a
// compiler names after it, such as FILE.d and FILE.gcno, are the usual ones.
class Draft {
 public:
  explicit Draft(std::string output)
      : output_(std::move(output)),
        own_suffix_(FilePath(output_).extension()),
        suffix_(".sonde-" + own_suffix_.substr(own_suffix_.empty() ? 0 : 1)),
        path_(FilePath(output_).replace_extension(suffix_)) {
    unlink(path_.c_str());  // of a build that was killed
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

  void publish() const {
    if (!is_regular_file(path_)) return;
    date_product(path_);
    if (rename(path_.c_str(), output_.c_str()) != 0) throw system_error("cannot write " + output_);
  }

  // A list of dependencies names the draft as its target.
  void rename_in(const std::string& file) const {
    std::string text = is_regular_file(file) ? read_file(file).value_or("") : "";
    if (!contains(text, suffix_)) return;
    for (std::size_t at = 0; (at = text.find(suffix_, at)) != std::string::npos;) {
      text.replace(at, suffix_.size(), own_suffix_);
    }
    write_all(Descriptor(open(file.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)).get(), text);
  }

 private:
  std::string output_;
  std::string own_suffix_;
  std::string suffix_;
  std::string path_;
};

bool has_any(const Words& words, std::initializer_list<std::string_view> flags) {
  return std::ranges::find_first_of(words, flags) != words.end();
}

std::optional<std::string> dependency_file(const Words& words, const std::string& output) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (words[i - 1] == "-MF" || words[i - 1] == "--dependency-output") return word;
    if (word.starts_with("-MF") && word.size() > 3) return word.substr(word[3] == '=' ? 4 : 3);
    if (contains(word, "--dependency-file=")) return word.substr(word.find('=') + 1);
    if (starts_with_one_of(word, {"-Wp,-MD,", "-Wp,-MMD,"}))
      return word.substr(word.rfind(',') + 1);
  }
  if (!has_any(words, {"-MD", "-MMD", "--generate-dependencies-with-compile"})) return std::nullopt;
  return FilePath(output).replace_extension(".d");
}

// `words` name no output.
int write_through_draft(const std::string& path, Words words, const std::string& output) {
  const std::optional<std::string> dependencies = dependency_file(words, output);
  // After a kill, the old product would stand beside a list that doesn't name it.
  if (dependencies) unlink(output.c_str());
  const Draft draft(output);
  words.insert(words.end(), {"-o", draft.path()});
  const int status = run_plainly(path, words);
  if (dependencies) draft.rename_in(*dependencies);
  if (status == 0) draft.publish();
  return status;
}

// Takes the option that names the output out of `words`.
std::optional<std::string> take_output(Words& words) {
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    if ((word - 1)->starts_with("-X") && !contains(*(word - 1), "=")) continue;
    if ((*word == "-o" || *word == "--output-file") && word + 1 != words.end()) {
      std::string output = *(word + 1);
      words.erase(word, word + 2);
      return output;
    }
    if (word->starts_with("-o") && word->size() > 2 &&
        !starts_with_one_of(*word, {"-odir", "-opt", "-obj", "-offload", "-openmp"})) {
      std::string output = word->substr((*word)[2] == '=' ? 3 : 2);
      words.erase(word);
      return output;
    }
  }
  return std::nullopt;
}

bool is_any_source(const std::string& word) {
  return is_source(Compiler::nvcc, word) || word.ends_with(".S") || word.ends_with(".s");
}

// With -c and no -o, each source gives an object of its own name.
int compile_each(const std::string& path, const Words& words) {
  int status = 0;
  for (const std::string& source : words) {
    if (!is_any_source(source)) continue;
    Words own = words;
    std::erase_if(own, [&](const auto& word) { return is_any_source(word) && word != source; });
    const std::string object = FilePath(source).filename().replace_extension(".o");
    status = std::max(status, write_through_draft(path, own, object));
  }
  return status;
}

// Zero if there is no such file. Unlike the date, a tool can't set it.
std::pair<std::time_t, long> change_time(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

int edit_archive(const std::string& path, Words words) {
  const auto archive = std::ranges::find_if(words, [](auto& word) { return word.ends_with(".a"); });
  std::error_code failure;
  if (archive == words.end() || std::filesystem::is_symlink(*archive, failure))
    return run_plainly(path, words);
  const Draft draft(*archive);
  if (std::filesystem::copy_file(*archive, draft.path(), failure))
    set_date(draft.path(), {long_ago, 0});
  *archive = draft.path();
  const int status = run_plainly(path, words);
  struct stat after {};
  const Descriptor file(open(draft.path().c_str(), O_PATH | O_CLOEXEC));
  // A listing or an extraction leaves it as it was.
  if (status == 0 && fstat(file.get(), &after) == 0 && after.st_mtim.tv_sec != long_ago)
    draft.publish();
  return status;
}

// Such a tool's output depends on a debug product, which a plain build makes again.
int date_afterwards(const std::string& path, const Words& words) {
  std::map<std::string, std::pair<std::time_t, long>> outputs;
  outputs[words.back()] = change_time(words.back());
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const std::string copy = fmt::format("{}/{}", words.back(), base_name(*word));
    outputs[copy] = change_time(copy);
  }
  const int status = run_plainly(path, words);
  for (const auto& [output, before] : outputs) {
    struct stat after {};
    if (change_time(output) != before && stat(output.c_str(), &after) == 0 &&
        is_product(AT_FDCWD, output, after.st_mode)) {
      date_product(output);
    }
  }
  return status;
}

}  // namespace

int run_compiler(const std::string& path, const Words& words) {
  if (has_any(words, {"-E", "-M", "-MM", "-fsyntax-only", "-###", "--dryrun", "-dryrun",
                      "--generate-dependencies", "--version", "--help", "--run", "-run"})) {
    return run_plainly(path, words);
  }
  Words rest = words;
  if (const std::optional<std::string> output = take_output(rest)) {
    struct stat status {};
    const bool is_file = lstat(output->c_str(), &status) != 0 || S_ISREG(status.st_mode) ||
                         (S_ISLNK(status.st_mode) && !output->starts_with("/dev/"));
    return is_file && *output != "-" ? write_through_draft(path, rest, *output)
                                     : run_plainly(path, words);
  }
  const bool names_its_own =
      has_any(words, {"-S", "-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-dlink",
                      "-lib", "-odir", "--output-directory"}) ||
      std::ranges::any_of(words, [](const std::string& word) { return word.starts_with('@'); });
  if (names_its_own || std::ranges::none_of(words, is_any_source)) return run_plainly(path, words);
  return has_any(words, {"-c", "--compile", "-dc", "--device-c"})
             ? compile_each(path, words)
             : write_through_draft(path, words, "a.out");
}

int run_writer(const std::string& path, const Words& words) {
  std::string_view name = base_name(words.front());
  name.remove_prefix(name.rfind('-') + 1);
  if (name == "ar" || name == "ranlib") return edit_archive(path, words);
  const bool names_output = name == "ld" || name == "nvcc" || name == "hipcc" || name == "sonde";
  return names_output ? run_compiler(path, words) : date_afterwards(path, words);
}

}  // namespace sonde::build
