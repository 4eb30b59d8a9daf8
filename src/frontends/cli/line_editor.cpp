// The prompt on a terminal. libedit asks for each key, and the event loop runs while it waits.
#include <fmt/format.h>
#include <histedit.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cwchar>
#include <exception>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "frontends/cli/input.h"

namespace sonde::cli {
namespace {

constexpr int history_size = 1000;
constexpr std::size_t most_completions = 100;

// Makes its folder. Empty if the user has no home.
std::string history_path() {
  std::string path = state_file("history");
  if (!path.empty()) make_private_folders_for(path);
  return path;
}

// In the C locale, libedit would drop every letter that is not ASCII.
void use_a_wide_locale() {
  setlocale(LC_CTYPE, "");
  if (MB_CUR_MAX == 1) setlocale(LC_CTYPE, "C.UTF-8");
}

std::string common_start(const std::vector<std::string>& sorted) {
  const std::string& first = sorted.front();
  auto end = std::ranges::mismatch(first, sorted.back()).in1;
  const auto inside_a_letter = [&] { return (static_cast<unsigned char>(*end) & 0xc0U) == 0x80; };
  while (end != first.begin() && end != first.end() && inside_a_letter()) --end;
  return {first.begin(), end};
}

std::string in_columns(const std::vector<std::string>& words) {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  const std::size_t shown = std::min(words.size(), most_completions);
  std::size_t width = 0;
  for (std::size_t i = 0; i < shown; ++i) width = std::max(width, words[i].size() + 2);
  const std::size_t columns =
      std::max<std::size_t>(1, (size.ws_col > 0 ? size.ws_col : 80) / width);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    const bool ends_row = (i + 1) % columns == 0 || i + 1 == shown;
    text += ends_row ? words[i] + "\n" : fmt::format("{:<{}}", words[i], width);
  }
  if (shown < words.size()) text += fmt::format("and {} more\n", words.size() - shown);
  return text;
}

class LineEditor : public Input {
 public:
  LineEditor(EventLoop& loop, commands::Console& console, Screen& screen)
      : loop_(loop), console_(console), screen_(screen), history_path_(history_path()) {
    use_a_wide_locale();
    history_.reset(history_init());
    remember(H_SETSIZE, history_size);
    remember(H_SETUNIQUE, 1);
    remember(H_LOAD, history_path_.c_str());

    editor_.reset(el_init("sonde", stdin, stdout, stderr));
    EditLine* editor = editor_.get();
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, history_.get());
    el_set(
        editor, EL_PROMPT_ESC, +[](EditLine* e) { return owner(e).prompt_.c_str(); }, '\1');
    el_set(
        editor, EL_GETCFN, +[](EditLine* e, wchar_t* key) { return owner(e).next_key(*key); });
    el_set(
        editor, EL_ADDFN, "sonde-complete", "Complete the word before the cursor",
        +[](EditLine* e, int /*key*/) { return owner(e).complete(); });
    bind("^I", "sonde-complete");
    bind("^R", "em-inc-search-prev");
    bind("^W", "ed-delete-prev-word");
    bind("\\e[3~", "ed-delete-next-char");
    bind("\\e[1;5C", "em-next-word");
    bind("\\e[1;5D", "ed-prev-word");
    el_source(editor, nullptr);

    screen_.before_writing([this] { erase(); });
    resized_ = loop.on_signal(SIGWINCH, [this] { el_resize(editor_.get()); });
    continued_ = loop.on_signal(SIGCONT, [this] { come_back(); });
  }

  ~LineEditor() override { screen_.before_writing({}); }

  Line read(const std::function<bool()>& abandon) override {
    abandon_ = &abandon;
    prompt_ = console_.prompt();
    if (wants_colour(STDOUT_FILENO))
      prompt_ = fmt::format("\1\033[1;36m\1{}\1\033[0m\1 ", trim(prompt_));
    // libedit would show the prompt first, and keys typed in that moment would be echoed twice.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    int length = 0;
    const char* typed = el_gets(editor_.get(), &length);
    abandon_ = nullptr;
    if (typed == nullptr && !erased_) write_all(STDOUT_FILENO, "\n");
    erased_ = false;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (typed == nullptr) return {abandon() ? Line::Kind::abandoned : Line::Kind::end_of_input};
    std::string text(typed);
    text.erase(text.find_last_not_of(" \t\r\n") + 1);
    if (!text.empty()) {
      remember(H_ENTER, text.c_str());
      remember(H_SAVE, history_path_.c_str());
    }
    return {Line::Kind::typed, text};
  }

 private:
  static LineEditor& owner(EditLine* editor) {
    void* data = nullptr;
    el_get(editor, EL_CLIENTDATA, &data);
    return *static_cast<LineEditor*>(data);
  }

  template <class Argument>
  void remember(int operation, Argument argument) {
    HistEvent event{};
    history(history_.get(), &event, operation, argument);
  }

  void bind(const char* keys, const char* action) {
    el_set(editor_.get(), EL_BIND, keys, action, nullptr);
  }

  void erase() {
    if (abandon_ == nullptr || erased_) return;
    write_all(STDOUT_FILENO, is_capable_terminal(STDOUT_FILENO) ? "\r\033[J" : "\n");
    erased_ = true;
  }

  // After Ctrl-Z and `fg`, the terminal has the shell's modes.
  void come_back() {
    if (abandon_ == nullptr) return;
    el_set(editor_.get(), EL_PREP_TERM, 0);
    el_set(editor_.get(), EL_PREP_TERM, 1);
    erase();
  }

  // As libedit wants it: 1 for a key, 0 at the end of the input, -1 to give up.
  int next_key(wchar_t& key) noexcept {
    try {
      while (!(*abandon_)()) {
        if (std::exchange(erased_, false)) el_set(editor_.get(), EL_REFRESH);
        wait_for_input(loop_, [this] { return erased_ || (*abandon_)(); });
        if (erased_ || (*abandon_)()) continue;
        char byte = 0;
        const ssize_t count = ::read(STDIN_FILENO, &byte, 1);
        if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        if (count <= 0) return 0;
        const std::size_t decoded = std::mbrtowc(&key, &byte, 1, &partial_letter_);
        if (decoded <= 1) return 1;
        if (decoded == static_cast<std::size_t>(-1)) partial_letter_ = {};
      }
    } catch (...) {
      // It must not unwind through libedit.
      failure_ = std::current_exception();
    }
    errno = EINTR;
    return -1;
  }

  unsigned char complete() {
    const LineInfo* info = el_line(editor_.get());
    const std::string line(info->buffer, info->cursor);
    if (console_.is_in_block() && trim(line).empty()) {
      el_insertstr(editor_.get(), "    ");
      return CC_REFRESH;
    }
    const commands::Completions found = console_.complete(line);
    if (found.words.empty()) return CC_ERROR;
    std::string addition = common_start(found.words).substr(line.size() - found.start);
    if (found.words.size() == 1 && trim(line.substr(0, found.start)).empty() &&
        commands::Console::is_command(found.words.front()))
      addition += ' ';
    if (!addition.empty()) el_insertstr(editor_.get(), addition.c_str());
    if (!addition.empty() || found.words.size() == 1) return CC_REFRESH;
    write_all(STDOUT_FILENO, "\n" + in_columns(found.words));
    erased_ = true;
    return CC_NORM;
  }

  EventLoop& loop_;
  commands::Console& console_;
  Screen& screen_;
  std::string prompt_;
  std::string history_path_;
  std::unique_ptr<History, void (*)(History*)> history_{nullptr, history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_{nullptr, el_end};
  EventLoop::Subscription resized_;
  EventLoop::Subscription continued_;
  const std::function<bool()>* abandon_ = nullptr;  // set while a line is being read
  bool erased_ = false;
  std::mbstate_t partial_letter_{};
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Input> make_line_editor(EventLoop& loop, commands::Console& console,
                                        Screen& screen) {
  return std::make_unique<LineEditor>(loop, console, screen);
}

}  // namespace sonde::cli
