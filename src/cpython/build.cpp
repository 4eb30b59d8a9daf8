#include "cpython/build.h"

#include <fmt/format.h>

#include "base/error.h"
#include "cpython/layouts.h"
#include "target/arch/arch.h"

namespace sonde::cpython {
namespace {

// The start of the offsets that an interpreter publishes at the head of _PyRuntime.
constexpr std::string_view published_cookie = "xdebugpy";
constexpr Offset published_free_threaded = 16;

Error unsupported(const std::string& what, const std::string& module_path) {
  return {ErrorCode::unsupported, fmt::format("Sonde cannot read {} ({})", what, module_path),
          fmt::format("Native code and kernels can still be debugged. For Python frames and "
                      "breakpoints, use CPython 2.7 or 3.6 to 3.{}.",
                      known_layouts.back().minor)};
}

Build numbered_build(const Memory& memory, std::uint64_t number, Address runtime,
                     const std::string& module_path) {
  const auto part = [&](int shift) { return static_cast<int>((number >> shift) & 0xff); };
  const bool publishes = memory.read_bytes(runtime, published_cookie.size()) == published_cookie;
  const bool free_threaded =
      publishes && memory.read<std::uint64_t>(runtime + published_free_threaded) != 0;
  const std::string version =
      fmt::format("{}.{}.{}{}", part(24), part(16), part(8), free_threaded ? "t" : "");
  const Layout* layout = find_layout(part(24), part(16), free_threaded);
  if (layout == nullptr) throw unsupported("Python " + version, module_path);
  const auto read_word = [&](Offset at) { return memory.read<std::uint64_t>(runtime + at); };
  return {.layout = with_published_offsets(*layout, read_word), .version = version};
}

Build unnumbered_build(const Interpreter::SymbolLookup& symbols, const std::string& module_path) {
  const Layout* newest = nullptr;
  for (const Layout& layout : known_layouts) {
    if (layout.first_symbol != nullptr && symbols(layout.first_symbol)) newest = &layout;
  }
  if (newest == nullptr) throw unsupported("this version of Python", module_path);
  return {.layout = *newest, .version = fmt::format("{}.{}", newest->major, newest->minor)};
}

}  // namespace

Build identify_build(const Memory& memory, const Interpreter::SymbolLookup& symbols,
                     const std::string& module_path) {
  const Address runtime = symbols("_PyRuntime").value_or(0);
  const std::optional<Address> number = symbols("Py_Version");
  Build build = number && runtime != 0 ? numbered_build(memory, memory.read<std::uint64_t>(*number),
                                                        runtime, module_path)
                                       : unnumbered_build(symbols, module_path);
  // Such a build puts two more pointers at the start of every object.
  if (symbols("PyModule_Create2TraceRefs") || symbols("Py_InitModule4TraceRefs_64")) {
    throw unsupported("a Python " + build.version + " that traces references", module_path);
  }

  build.runtime = runtime;
  if (present(build.layout.runtime.interpreters) && runtime != 0) {
    build.interpreters = runtime + build.layout.runtime.interpreters;
  } else if (const std::optional<Address> getter = symbols("PyInterpreterState_Head")) {
    build.interpreters = arch::variable_returned_by(memory, *getter);
    build.current_thread = symbols("_PyThreadState_Current").value_or(0);
  }
  if (build.interpreters == 0) throw unsupported("this build of " + build.version, module_path);
  if (symbols("PyUnicodeUCS2_FromString")) build.character_size = 2;
  return build;
}

}  // namespace sonde::cpython
