#include "values/arrays/npy.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <map>

#include "base/error.h"
#include "values/arrays/blocks.h"

namespace sonde::values {
namespace {

using ElementKind = ElementType::Kind;

// Empty if NumPy has no such type.
std::string description_of(const ElementType& type) {
  static const std::map<ElementKind, char> letters = {{ElementKind::boolean, 'b'},
                                                      {ElementKind::signed_integer, 'i'},
                                                      {ElementKind::unsigned_integer, 'u'},
                                                      {ElementKind::floating, 'f'},
                                                      {ElementKind::complex, 'c'}};
  if (!letters.contains(type.kind) || type.name == "complex32") return {};
  return fmt::format("<{}{}", letters.at(type.kind), type.size);
}

void write(std::ostream& file, const Scene& scene, const Array& array) {
  const std::string own = description_of(array.element);
  const bool is_complex = array.element.kind == ElementKind::complex;
  const std::string wider = is_complex ? "<c8" : "<f4";
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}",
                                   own.empty() ? wider : own, shape_text(array.shape));
  constexpr std::size_t preamble = 10;
  header.append(63 - (preamble + header.size()) % 64, ' ').push_back('\n');
  file << "\x93NUMPY" << '\1' << '\0' << static_cast<char>(header.size() % 256)
       << static_cast<char>(header.size() / 256) << header;
  const ElementType part = is_complex ? element_type("float16") : array.element;
  each_block(scene, array, [&](std::string_view bytes) {
    if (!own.empty()) file << bytes;
    for (std::size_t at = 0; own.empty() && at < bytes.size(); at += part.size) {
      const auto number = static_cast<float>(number_value(part, bytes.data() + at));
      file.write(reinterpret_cast<const char*>(&number), sizeof number);
    }
  });
}

}  // namespace

void save_npy(const Scene& scene, const Array& array, const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error(ErrorCode::usage, path + " is not a plain file", "Name a file that ends in .npy.");
  }
  const std::string draft = fmt::format("{}.{}.part", path, getpid());
  std::ofstream file(draft, std::ios::binary);
  try {
    if (file) write(file, scene, array);
    file.close();
    if (!file || std::rename(draft.c_str(), path.c_str()) != 0)
      throw system_error("can't write " + path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace sonde::values
