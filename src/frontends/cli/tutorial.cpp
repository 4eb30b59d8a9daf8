#include "frontends/cli/tutorial.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

namespace sonde::cli {

int tutorial(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = arguments;
  words.insert(words.begin(), support_folder() + "/tutorial/teach.sh");
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  execv(argv.front(), argv.data());
  throw Error(ErrorCode::system, system_error("cannot run " + words.front()).cause(),
              "Build or install Sonde again.");
}

}  // namespace sonde::cli
