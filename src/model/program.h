#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/check.h"

namespace sonde {

// What to launch, and how to debug it.
struct Program {
  std::string path;                           // of the executable, already searched for
  std::vector<std::string> arguments;         // with argv[0]
  std::vector<std::string> environment;       // all of it, as NAME=VALUE
  std::string folder;                         // empty: Sonde's own
  std::array<int, 3> streams = {-1, -1, -1};  // -1 inherits
  bool own_session = false;                   // take it off Sonde's controlling terminal

  bool stop_on_entry = false;
  // Ctrl-C at the terminal is kept from the program, because the front end pauses on it.
  bool hold_interrupts = false;
  // A condition that turns out malformed before the first stop ends the session, as a wrong call.
  bool strict_conditions = false;
  bool follow_children = true;
  bool just_my_code = true;
  bool fixed_addresses = false;  // no address space layout randomisation
  std::string device = "auto";
  bool check = false;
  CheckSettings check_settings;
  bool track_writes = false;
  int history_mebibytes = 0;
};

struct CoreRequest {
  std::string path;
  std::string sysroot;
};

}  // namespace sonde
