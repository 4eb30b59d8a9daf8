// The video instructions, which work on the bytes and half-words of a register.
#include <fmt/format.h>

#include "base/text.h"
#include "cc/ptx_reader.h"

namespace sonde::cc::ptx {
namespace {

class VideoLowering : InstructionReader {
 public:
  using InstructionReader::InstructionReader;

  std::string run() && {
    const int lanes = opcode_.ends_with('2') ? 2 : opcode_.ends_with('4') ? 4 : 1;
    std::string operation = opcode_.substr(1, opcode_.size() - (lanes > 1 ? 2 : 1));
    require(is_listed(operation, lanes > 1 ? "add sub avrg absdiff min max set"
                                           : "add sub absdiff min max shl shr mad set"));
    if (operation == "set") {
      operation = take("eq ne lt le gt ge");
      types_.insert(types_.begin(), "u32");
    }
    require(!operation.empty() && types_.size() == 3 && count() >= (lanes > 1 ? 4 : 3) &&
            count() <= 4);
    const std::string second = take("add min max");
    // A GPU is reported not to give the ISA's result for a shift with `.min` or `.max`.
    require(!is_listed(operation, "shl shr") || second.empty() || second == "add");
    const std::string scale = take("shr7 shr15");
    take("clamp");
    const Part d = part(0), a = part(1), b = part(2);
    const Part c = count() == 4 ? part(3) : Part{{"0"}};
    const std::string call = fmt::format(
        "::sonde_cpu_ptx_video({{v_{}, v_{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}}, {}, {}, {})",
        operation, second.empty() ? "none" : second, lanes, selection(d, 0), selection(a, 1),
        selection(b, 2), has("sat"), has("wrap"), has("po"), a.is_negated != b.is_negated,
        c.is_negated, scale.empty() ? "0" : scale.substr(3), registers_.read(a.value),
        registers_.read(b.value), registers_.read(c.value));
    return finished(registers_.write(d.value, call));
  }

 private:
  // As in `-%1.h0`.
  struct Part {
    Expression value;
    std::string selector{};
    bool is_negated = false;
  };

  [[nodiscard]] Part part(std::size_t index) const {
    Part found = {operand(index).parts[0]};
    found.is_negated = opcode_ == "vmad" && found.value.size() == 2 && found.value[0] == "-";
    if (found.is_negated) found.value.erase(found.value.begin());
    std::string& word = found.value.back();
    const std::size_t dot = word.rfind('.');
    if (dot != std::string::npos && starts_with_one_of(word.substr(dot), {".b", ".h"})) {
      found.selector = word.substr(dot + 1);
      word.resize(dot);
      require(found.selector.size() > 1 && found.selector.size() <= 5 &&
              found.selector.find_first_not_of("01234567", 1) == std::string::npos);
    }
    return found;
  }

  [[nodiscard]] std::string selection(const Part& of, std::size_t index) const {
    const std::string digits = of.selector.empty() ? "" : of.selector.substr(1);
    return fmt::format("{{{}, {}, {}, 0x0{}}}", type(index) == "s32",
                       of.selector.starts_with('b') ? 8 : 16, digits.size(), digits);
  }
};

}  // namespace

std::string lower_video(const Statement& instruction, const Registers& registers) {
  return VideoLowering(instruction, registers).run();
}

}  // namespace sonde::cc::ptx
