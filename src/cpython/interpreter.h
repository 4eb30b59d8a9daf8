// A CPython interpreter, read from outside. No code runs in the program, so this works at any
// stop, on a stripped interpreter, and on a core.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "target/memory.h"

namespace sonde::cpython {

struct PythonFrame {
  Address address = 0;   // of the interpreter's own frame structure
  std::string function;  // qualified where the version knows it: "Scale.forward"
  std::string file;      // as the code object has it, in the file system's bytes
  int line = 0;
  // Lies in the C stack frame of the interpreter call that runs this frame; 0 if that is unknown.
  Address stack_address = 0;
  // How many frames lie outside this one, as `f_back` would count them.
  int depth = 0;
};

struct PythonThread {
  Address state = 0;    // the PyThreadState
  Address pthread = 0;  // its pthread_t, which is its thread pointer
  bool holds_gil = false;
  // In 3.10 to 3.12, the innermost interpreter call's record on the C stack. `stack` starts there.
  Address call_record = 0;
  Address caller = 0;  // if set, `stack` takes this for the innermost frame's caller
};

struct PythonStack {
  std::vector<PythonFrame> frames;  // innermost first, with no shims and no unstarted frames
  bool broken = false;              // the list could not be followed to its end
  bool may_lack_link = false;       // the innermost frame's link to its caller is in doubt
};

struct PythonValue {
  Address object = 0;
  std::string text;    // bounded
  std::string type;    // "int", "Tensor"
  bool exact = false;  // `text` is just what repr() gives
  std::size_t child_count = 0;
  // From `look_up`: it is a global, and an outer function may have a variable of that name.
  bool may_be_hidden = false;
};

struct PythonVariable {
  std::string name;  // of a child: "[3]", "['key']" or an attribute's name
  PythonValue value;
};

class Interpreter {
 public:
  // The address of an exported symbol of the module that holds the interpreter.
  using SymbolLookup = std::function<std::optional<Address>(std::string_view)>;

  // Throws ErrorCode::unsupported, naming the version, if its layout is unknown.
  // `memory` must outlive the result.
  static std::unique_ptr<Interpreter> open(const Memory& memory, const SymbolLookup& symbols,
                                           const std::string& module_path);

  Interpreter() = default;
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  virtual ~Interpreter() = default;

  [[nodiscard]] virtual std::string version() const = 0;  // "3.12.1"

  // None of these throws on unreadable or corrupt memory: each gives as much as is true.

  // Empty before the interpreter starts and after it ends.
  [[nodiscard]] virtual std::vector<PythonThread> threads() const = 0;
  [[nodiscard]] virtual PythonStack stack(const PythonThread& thread) const = 0;
  // What `threading` calls its threads, by pthread_t. Empty unless it has started one that lives.
  [[nodiscard]] virtual std::map<Address, std::string> thread_names() const = 0;
  // Whether a thread that waits on this futex is waiting for the GIL.
  [[nodiscard]] virtual bool is_gil_futex(Address futex) const = 0;

  // Bound variables, arguments first. A module or class body gives its namespace, less dunders.
  [[nodiscard]] virtual std::vector<PythonVariable> locals(const PythonFrame& frame) const = 0;
  [[nodiscard]] virtual std::vector<PythonVariable> globals(const PythonFrame& frame) const = 0;
  [[nodiscard]] virtual PythonValue describe(Address object) const = 0;
  // Empty if it can't be read.
  [[nodiscard]] virtual std::string type_name(Address object) const = 0;
  // The qualified name of the first of its classes that has the attribute. Empty if none does.
  [[nodiscard]] virtual std::string provider_of(Address object,
                                                std::string_view attribute) const = 0;
  // Whether it has the buffer, DLPack or CUDA array interface.
  [[nodiscard]] virtual bool offers_array(Address object) const = 0;
  [[nodiscard]] virtual std::vector<PythonVariable> children(Address object, std::size_t start,
                                                             std::size_t count) const = 0;

  // Answers a name followed by plain attributes and constant subscripts, such as `a.b[0]["k"]`.
  // Nothing if the answer would take running code, or the name isn't bound.
  [[nodiscard]] virtual std::optional<PythonValue> look_up(const PythonFrame& frame,
                                                           std::string_view expression) const = 0;

  // A few words for a tensor that lies inside another value; empty for any other object.
  std::function<std::string(Address)> summarize_array;
};

}  // namespace sonde::cpython
