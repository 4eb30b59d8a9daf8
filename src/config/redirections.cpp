#include "config/redirections.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.h"

namespace sonde {

std::string_view redirection_symbol(std::string_view word) {
  for (const std::string_view symbol :
       {"2>&1", "1>&2", ">&2", "&>>", "1>>", "2>>", ">>", "&>", "1>", "2>", ">", "<"}) {
    if (word.starts_with(symbol)) return symbol;
  }
  return {};
}

std::vector<Descriptor> redirect(const std::vector<Redirection>& redirections,
                                 std::array<int, 3>& streams) {
  std::vector<Descriptor> files;
  for (const auto& [symbol, path] : redirections) {
    const int stream = symbol == "<" ? 0 : symbol.starts_with('2') ? 2 : 1;
    int file = -1;
    if (takes_path(symbol)) {
      const int writing = O_WRONLY | O_CREAT | (symbol.ends_with(">>") ? O_APPEND : O_TRUNC);
      file = open(path.c_str(), O_CLOEXEC | (stream == 0 ? O_RDONLY : writing), 0666);
    } else {
      const int other = 3 - stream;
      file = fcntl(streams[other] >= 0 ? streams[other] : other, F_DUPFD_CLOEXEC, 3);
    }
    if (file < 0) {
      throw Error(ErrorCode::usage,
                  system_error(fmt::format("cannot open {} for {}", path, symbol)).cause(),
                  "Correct it in \"args\".");
    }
    streams[stream] = files.emplace_back(file).get();
    if (symbol.starts_with('&')) streams[2] = file;
  }
  return files;
}

}  // namespace sonde
