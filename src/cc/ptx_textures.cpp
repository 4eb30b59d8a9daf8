// The instructions on texture and surface objects. An address is `[object, {coordinates}]`.
#include <fmt/format.h>

#include "cc/ptx_reader.h"

namespace sonde::cc::ptx {
namespace {

class TextureLowering : InstructionReader {
 public:
  using InstructionReader::InstructionReader;

  std::string run() && {
    geometry_ = take("1d 2d 3d a1d a2d cube acube");
    require(!geometry_.empty());
    is_layered_ = geometry_[0] == 'a';
    axes_ = geometry_.ends_with("cube") ? 3 : geometry_[is_layered_ ? 1 : 0] - '0';
    return finished(opcode_.starts_with("su") ? surface() : sample());
  }

 private:
  [[nodiscard]] std::string element(std::size_t index, std::size_t at,
                                    std::string_view as = "") const {
    require(at < operand(index).parts.size());
    return registers_.read(operand(index).parts[at], as);
  }

  // The coordinates that begin at `first` of an operand, as floats.
  [[nodiscard]] std::string reals(std::size_t index, std::size_t first,
                                  std::string_view as = "f32") const {
    std::string list;
    for (std::size_t at = first; at < first + axes_; ++at)
      list += fmt::format("{}({})),", as == "f32" ? "(value_of<float>" : "float(int",
                          element(index, at, as));
    return '{' + list + '}';
  }

  std::string sample() {
    const std::string mode = take("base level grad");
    const bool is_cube = geometry_.ends_with("cube");
    require(has("v4") && width_of(type()) == 32 && type(1) != "f16" &&
            count() == (mode == "grad"    ? 4
                        : mode == "level" ? 3
                                          : 2));
    std::string kind = is_cube ? "cube" : is_layered_ ? "layered" : "sample";
    std::string index = is_layered_ ? element(1, 1) : "0";
    if (opcode_ == "tld4") {
      const std::string channel = take("r g b a");
      require(geometry_ == "2d" && !channel.empty());
      kind = "gather";
      index = std::to_string(std::string_view("rgba").find(channel));
    } else if (geometry_ == "1d" && type(1) == "s32") {
      kind = "fetch";
      index = element(1, 1);
    }
    std::string level = mode == "level" ? fmt::format("value_of<float>({})", source(2)) : "0";
    if (mode == "grad") level += fmt::format(", true, {{{}, {}}}", reals(2, 0), reals(3, 0));
    return fmt::format(
               "const auto texel = ::sonde_cpu::read_texture({}, {{::sonde_cpu::Lookup::{}, {}, "
               "{}, int({}), {}}});"
               "const auto& parts = texel.channels;",
               element(1, 0), kind, is_cube ? 2 : axes_, reals(1, is_layered_ ? 2 : 1, type(1)),
               index, level) +
           results_from_parts(4);
  }

  std::string surface() {
    const bool stores = opcode_ == "sust";
    const std::size_t place = stores ? 0 : 1;
    const std::size_t size = operand(1 - place).parts.size();
    const std::string edge = take("trap clamp zero");
    take("v2 v4");
    take_cache_hints();
    require(has("b") && !edge.empty() && !geometry_.ends_with("cube") && width_of(type()) >= 8);
    const std::size_t first = is_layered_ ? 2 : 1;
    const auto coordinate = [&](std::size_t axis) {
      return axis < axes_               ? element(place, first + axis)
             : axis == 2 && is_layered_ ? element(place, 1)
                                        : "0";
    };
    std::string code = fmt::format(
        "using Word = Integer<{}, false>; auto* const at = "
        "static_cast<Word*>(::sonde_cpu_surface_address("
        "{}, int({}), int({}), int({}), {} * sizeof(Word), cudaBoundaryMode{}, {{__builtin_FILE(), "
        "__builtin_LINE()}}));",
        width_of(type()), element(place, 0), coordinate(0), coordinate(1), coordinate(2), size,
        edge == "trap"    ? "Trap"
        : edge == "clamp" ? "Clamp"
                          : "Zero");
    for (std::size_t at = 0; at < size; ++at) {
      code +=
          stores ? fmt::format("if (at) at[{}] = Word({});", at, element(1, at))
                 : registers_.write(operand(0).parts[at], fmt::format("Bits(at ? at[{}] : 0)", at));
    }
    return code;
  }

  std::string geometry_;
  bool is_layered_ = false;
  std::size_t axes_ = 0;
};

}  // namespace

std::string lower_texture(const Statement& instruction, const Registers& registers) {
  return TextureLowering(instruction, registers).run();
}

}  // namespace sonde::cc::ptx
