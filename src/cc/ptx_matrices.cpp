// The tensor cores' instructions.
#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "cc/ptx_reader.h"

namespace sonde::cc::ptx {
namespace {

struct Shape {
  std::size_t m, n, k;
};

class MatrixLowering : InstructionReader {
 public:
  using InstructionReader::InstructionReader;

  std::string run() && {
    take("sync aligned");
    if (opcode_ == "ldmatrix") return finished(load_matrix());
    if (opcode_ == "movmatrix") {
      require(has("trans") && has("m8n8"));
      return finished(result(fmt::format("::sonde_cpu_ptx_transpose({})", source(1))));
    }
    if (opcode_ == "wmma") return finished(has("mma") ? multiply_fragments() : move_fragment());
    return finished(multiply());
  }

 private:
  std::string load_matrix() {
    const std::string matrices = take("x1 x2 x4");
    require(has("m8n8") && !matrices.empty() && type() == "b16" &&
            operand(1).kind == Operand::Kind::address);
    return fmt::format("unsigned parts[{0}]; load_matrices(parts, {0}, {1}, {2}, {3});",
                       matrices[1], registers_.read(operand(1).parts[0]), is_shared(),
                       has("trans")) +
           results_from_parts(matrices[1] - '0');
  }

  Shape take_shape(std::string_view allowed) {
    const std::string name = take(allowed);
    require(!name.empty());
    const auto after = [&](char letter) { return std::stoul(name.substr(name.find(letter) + 1)); };
    return {after('m'), after('n'), after('k')};
  }

  Shape take_wmma_shape() {
    return take_shape("m16n16k16 m8n32k16 m32n8k16 m16n16k8 m8n8k4 m8n8k32 m8n8k128");
  }

  // How many registers of each lane hold a matrix.
  static std::size_t registers_for(std::size_t elements, std::string_view type) {
    return elements * width_of(type) / 32 / (type == "f64" ? 64 : 32);
  }

  static std::string declare_parts(std::string_view type, std::size_t size) {
    return fmt::format("using Word = Integer<{}, false>; Word parts[{}] = {{}};",
                       type == "f64" ? 64 : 32, size);
  }

  // Declares the array `givenN`, with the registers of operand N.
  [[nodiscard]] std::string declare_given(std::size_t index, std::string_view type,
                                          std::size_t size) const {
    require(operand(index).parts.size() == size);
    std::string code = fmt::format("Word given{}[] = {{", index);
    for (const Expression& part : operand(index).parts)
      code += fmt::format("Word({}),", registers_.read(part, type));
    return code + "};";
  }

  // `types` and `sizes` are those of d, a, b and c.
  std::string product(Shape shape, const std::array<std::string, 4>& types,
                      const std::array<std::size_t, 4>& sizes, bool is_sparse) {
    take("row col popc rn");
    std::string code = declare_parts(types[0], sizes[0]);
    for (std::size_t index = 1; index <= 3; ++index)
      code += declare_given(index, types[index], sizes[index]);
    const std::string mode = take("satfinite xor and");
    code += fmt::format(
        "::sonde_cpu_ptx_multiply{}({{{}, {}, {}, t_{}, m_{}}}, parts, given1, given2, given3{});",
        is_sparse ? "_sparse" : "", shape.m, shape.n, shape.k, fmt::join(types, ", t_"),
        mode.empty() ? "rn" : mode,
        is_sparse ? fmt::format(", unsigned({}), int({})", source(4), source(5)) : "");
    return code + results_from_parts(sizes[0]);
  }

  std::string multiply() {
    const bool is_sparse = has("sp sp::ordered_metadata");
    const auto [m, n, k] = take_shape(
        "m8n8k4 m8n8k16 m8n8k32 m8n8k128 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m16n8k128 "
        "m16n8k256");
    require(types_.size() == 4 && count() == (is_sparse ? 6 : 4) && (!is_sparse || m == 16));
    if (m == 8 && k == 4 && type() != "f64") return multiply_in_eights();
    require(contains(instruction_.name, ".row.col."));
    return product(
        {m, n, k}, {type(0), type(1), type(2), type(3)},
        {registers_for(m * n, type(0)), registers_for(m * k / (is_sparse ? 2 : 1), type(1)),
         registers_for(k * n, type(2)), registers_for(m * n, type(3))},
        is_sparse);
  }

  // Volta's shape for halves, which has four products in each warp.
  std::string multiply_in_eights() {
    const std::string_view name = instruction_.name;
    const bool is_a_by_rows = contains(name, ".row.row") || contains(name, ".row.col");
    const bool is_b_by_rows = contains(name, ".row.row") || contains(name, ".col.row");
    const auto words = [&](std::size_t index) -> std::size_t {
      return type(index) == "f32" ? 8 : 4;
    };
    require(has("row col") && type(1) == "f16" && type(2) == "f16");
    return declare_parts(type(), 8) + declare_given(1, "f16", 2) + declare_given(2, "f16", 2) +
           declare_given(3, type(3), words(3)) +
           fmt::format("multiply_in_eights(parts, t_{}, given1, {}, given2, {}, given3, t_{});",
                       type(0), is_a_by_rows, is_b_by_rows, type(3)) +
           results_from_parts(words(0));
  }

  // In wmma, a factor of halves has eight registers, some of them repeated.
  static std::size_t registers_for_factor(std::size_t elements, std::string_view type) {
    return type == "f16" ? 8 : registers_for(elements, type);
  }

  std::string multiply_fragments() {
    const auto [m, n, k] = take_wmma_shape();
    if (types_.size() == 2) types_.insert(types_.begin() + 1, 2, "f16");
    require(types_.size() == 4 && count() == 4);
    return product({m, n, k}, {type(0), type(1), type(2), type(3)},
                   {registers_for(m * n, type(0)), registers_for_factor(m * k, type(1)),
                    registers_for_factor(k * n, type(2)), registers_for(m * n, type(3))},
                   false);
  }

  std::string move_fragment() {
    const bool stores = has("store");
    const std::string use = take("a b c d");
    const std::string layout = take("row col");
    const auto [m, n, k] = take_wmma_shape();
    take("global");
    require((stores || has("load")) && !use.empty() && !layout.empty() && stores == (use == "d"));
    const bool is_factor = use == "a" || use == "b";
    const std::size_t lines = use == "b" ? n : m;
    const std::size_t length = is_factor ? k : n;
    const std::size_t size =
        (is_factor ? registers_for_factor : registers_for)(lines * length, type());
    const bool is_along_lines = (layout == "row") != (use == "b");
    const std::string arguments = fmt::format(
        "{{{}, {}, {}, {}, {}, {}}}, {}, unsigned({})", lines, length, width_of(type()), is_factor,
        use == "b", is_along_lines, address(stores ? 0 : 1, is_shared(), "16"),
        count() == 3 ? source(2) : std::to_string(is_along_lines ? length : lines));
    const std::string code = declare_parts(type(), size);
    if (stores)
      return code + declare_given(1, type(), size) +
             fmt::format("move_fragment(true, given1, sizeof parts, {});", arguments);
    return code + fmt::format("move_fragment(false, parts, sizeof parts, {});", arguments) +
           results_from_parts(size);
  }
};

}  // namespace

std::string lower_matrix(const Statement& instruction, const Registers& registers) {
  return MatrixLowering(instruction, registers).run();
}

}  // namespace sonde::cc::ptx
