// C functions that call Python ones, to stand in a Cython module's table of C functions. Unlike a
// ctypes callback, one lets an exception reach its caller. Every parameter must be an integer or a
// pointer, and the caller must hold the GIL.
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

// From the interpreter that loads this library.
extern "C" {
void* PyObject_CallFunction(void* callable, const char* format, ...);
long long PyLong_AsLongLong(void* number);
double PyFloat_AsDouble(void* number);
void Py_DecRef(void* object);
}

namespace {

using Word = unsigned long long;

enum class Returns : std::uint8_t { object, integer, real };

struct Target {
  void* callable;
  Returns returns;
  Word on_error;
};

// x86-64 returns this in rax and xmm0, so it serves whichever the caller reads.
struct Result {
  Word integer;
  float real;
};

constexpr std::size_t capacity = 256;
std::array<Target, capacity> targets;
std::size_t used = 0;

// Takes as many words as the longest signature has. The callable ignores those that were not
// passed.
template <std::size_t index>
Result thunk(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
  const Target& target = targets[index];
  void* const value = PyObject_CallFunction(target.callable, "KKKKKKKK", a, b, c, d, e, f, g, h);
  if (value == nullptr) return {target.on_error, 0};
  if (target.returns == Returns::object) return {reinterpret_cast<std::uintptr_t>(value), 0};
  const Result result = target.returns == Returns::real
                            ? Result{0, static_cast<float>(PyFloat_AsDouble(value))}
                            : Result{static_cast<Word>(PyLong_AsLongLong(value)), 0};
  Py_DecRef(value);
  return result;
}

template <std::size_t... index>
void* thunk_at(std::size_t wanted, std::index_sequence<index...> /*all*/) {
  constexpr std::array thunks = {&thunk<index>...};
  return reinterpret_cast<void*>(thunks[wanted]);
}

}  // namespace

// The callable must live for ever. Returns null when no thunk is left.
extern "C" void* sonde_cpu_thunk(void* callable, int returns, Word on_error) {
  if (used == capacity) return nullptr;
  targets[used] = {callable, static_cast<Returns>(returns), on_error};
  return thunk_at(used++, std::make_index_sequence<capacity>());
}
