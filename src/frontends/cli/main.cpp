#include "frontends/cli/subcommands.h"

int main(int argc, char** argv) {
  return sonde::cli::dispatch({argv + 1, argv + argc});
}
