#pragma once

#include <set>
#include <string>
#include <utility>

#include "inferior/inferior.h"

namespace sonde {

// Shows gdb a frame of a core. Registers can't be lent there, so gdb must unwind to it, and is
// given the libraries on the way.
class CoreFrames {
 public:
  CoreFrames(Inferior& inferior, std::string core_path)
      : inferior_(inferior), core_path_(std::move(core_path)) {}

  gdb::FrameView::Place place_of(const FrameRef& frame);

 private:
  void add_symbols(const ModulePtr& module);

  Inferior& inferior_;
  std::string core_path_;
  bool opened_ = false;
  std::set<ModulePtr> added_;
};

}  // namespace sonde
