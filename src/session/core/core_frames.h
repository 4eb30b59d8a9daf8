#pragma once

#include <set>
#include <string>
#include <utility>

#include "session/debuggee.h"

namespace sonde {

// Shows gdb a frame of a core. Registers can't be lent there, so gdb must unwind to it, and is
// given the libraries on the way.
class CoreFrames {
 public:
  CoreFrames(Debuggee& debuggee, std::string core_path)
      : debuggee_(debuggee), core_path_(std::move(core_path)) {}

  gdb::FrameView::Place place_of(const FrameRef& frame);

 private:
  void add_symbols(const ModulePtr& module);

  Debuggee& debuggee_;
  std::string core_path_;
  bool opened_ = false;
  std::set<ModulePtr> added_;
};

}  // namespace sonde
