#pragma once

namespace sonde::dap {

// What the editor said of itself in `initialize`.
struct Client {
  int first_line = 1;
  int first_column = 1;
  bool runs_in_terminal = false;
  bool starts_sessions = false;
  bool pages_variables = false;
  // Neovim selects the first frame that has a source, even one that is played down.
  bool selects_any_source = false;
  bool takes_invalidated = false;
  bool takes_memory_events = false;
};

}  // namespace sonde::dap
