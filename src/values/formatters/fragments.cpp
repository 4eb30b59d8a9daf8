// A wmma fragment is a matrix that is spread over a warp's lanes.
#include <array>

#include "base/error.h"
#include "values/formatter.h"
#include "values/scalars.h"

namespace sonde::values {
namespace {

constexpr std::int64_t lanes = 32;
// Where the gathered elements seem to be, since 0 stands for no data.
constexpr Address start = 0x1000;

class Gathered final : public Memory {
 public:
  std::string bytes;

  std::size_t read_some(Address address, void* buffer, std::size_t size) const override {
    if (address - start >= bytes.size()) return 0;
    return bytes.copy(static_cast<char*>(buffer), size, address - start);
  }
  std::size_t write_some(Address, const void*, std::size_t) override { return 0; }
};

// The layout is sm_80's, as in the CPU device's mma.h: runs of elements, in tiles of 8 lines.
Contents fragment(const Object& object) {
  const Object held = object.inner({"x"});
  const std::optional<ElementType> element = element_type_of(held.type.target());
  const auto& find_copies = object.scene->lane_copies;
  const std::vector<Address> copies =
      find_copies ? find_copies(held.address) : std::vector<Address>();
  if (!element || std::ssize(copies) != lanes)
    throw Error(ErrorCode::unsupported, "not every lane of the warp has this fragment");

  const std::string use = object.type.argument(0).template_name();
  const bool is_sum = use.ends_with("accumulator");
  const bool is_second = use.ends_with("matrix_b");
  const std::int64_t lines = object.type.number_argument(is_second ? 2 : 1);
  const std::int64_t length = object.type.number_argument(is_sum ? 2 : 3);
  const auto size = static_cast<std::int64_t>(element->size);
  const std::int64_t run = is_sum ? 2 : (3 + size) / size;

  const auto gathered = std::make_shared<Gathered>();
  gathered->bytes.resize(lines * length * size);
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    const std::string own = object.memory().read_bytes(copies[lane], lines * length / lanes * size);
    for (std::int64_t tile = 0; tile < lines * length / lanes / run; ++tile) {
      const std::int64_t tiles = is_second ? length / (4 * run) : lines / 8;
      const std::int64_t line = lane / 4 + 8 * (is_second ? tile / tiles : tile % tiles);
      const std::int64_t along = (lane % 4 + 4 * (is_second ? tile % tiles : tile / tiles)) * run;
      gathered->bytes.replace((line * length + along) * size, run * size, own, tile * run * size,
                              run * size);
    }
  }
  Array array = dense_array(*element, {lines, length}, start);
  array.gathered = gathered;
  if (is_second) {
    std::swap(array.shape[0], array.shape[1]);
    std::swap(array.strides[0], array.strides[1]);
  }
  return {.form = Contents::Form::array, .array = array};
}

constexpr std::array fragment_table = {Formatter{"nvcuda::wmma::fragment", fragment}};

}  // namespace

std::span<const Formatter> fragment_formatters() {
  return fragment_table;
}

}  // namespace sonde::values
