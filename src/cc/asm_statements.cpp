#include "cc/asm_statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cc/ptx_instructions.h"

namespace sonde::cc {
namespace {

struct AsmOperand {
  std::string_view constraint;
  std::size_t open;  // the parenthesis before its expression
};

struct AsmStatement {
  std::string text;
  std::array<std::vector<AsmOperand>, 2> operands;  // outputs, then inputs
};

std::string content_of_string(std::string_view literal) {
  if (literal.starts_with('R')) {
    const std::size_t open = literal.find('(') + 1;
    return std::string(literal.substr(open, literal.rfind(')') - open));
  }
  std::string text;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    const bool is_escape = literal[at] == '\\';
    const char letter = literal[is_escape ? ++at : at];
    text += is_escape && (letter == 'n' || letter == 't' || letter == 'r') ? " \n"[letter == 'n']
                                                                           : letter;
  }
  return text;
}

AsmStatement read_asm_statement(const Tokens& tokens, std::size_t open) {
  AsmStatement statement;
  std::size_t section = 0;
  for (std::size_t at = open + 1; at < tokens.partner(open); at = tokens.after(at)) {
    if (tokens.is(at, ":")) {
      ++section;
    } else if (section == 0) {
      if (!tokens[at].text.ends_with('"')) throw ptx::Unsupported("a text that is no string");
      statement.text += content_of_string(tokens[at].text);
    } else if (section <= 2 && tokens.is(at, "(") && tokens.opens(at)) {
      statement.operands.at(section - 1).push_back({tokens[at - 1].text, at});
    }
  }
  return statement;
}

std::string declare_registers(const std::vector<ptx::Statement>& statements,
                              ptx::Registers& registers) {
  std::string code;
  for (const ptx::Statement& statement : statements) {
    if (statement.kind != ptx::Statement::Kind::registers) continue;
    for (const std::string& name : statement.words) {
      if (registers.declare(name, contains(statement.name, "pred")))
        code += fmt::format("__attribute__((unused)) ::sonde_cpu::ptx::Bits {} = 0; ",
                            ptx::Registers::variable(name));
    }
  }
  return code;
}

// A variable's name stands for its address.
std::string declare_variables(const std::vector<ptx::Statement>& statements,
                              const std::set<std::string>& variables, ptx::Registers& registers) {
  std::string code;
  for (const ptx::Statement& statement : statements) {
    for (const ptx::Operand& operand : statement.operands) {
      const std::string name = operand.parts.empty() ? "" : operand.parts[0][0];
      if (!variables.contains(name) || registers.declared().contains(name)) continue;
      registers.declare(name, false);
      code += fmt::format("::sonde_cpu::ptx::Bits {} = ::sonde_cpu::ptx::bits_of(&::{}); ",
                          ptx::Registers::variable(name), name);
    }
  }
  return code;
}

std::string bind_operands(const Tokens& tokens, const AsmStatement& statement, Edits& edits) {
  std::string code;
  std::size_t number = 0;
  for (const std::vector<AsmOperand>& section : statement.operands) {
    for (const AsmOperand& operand : section) {
      if (operand.constraint.find_first_not_of("\"=+&hrlfdn") != std::string_view::npos)
        throw ptx::Unsupported(fmt::format("the constraint {}", operand.constraint));
      std::string value = edits.spell(operand.open, tokens.after(operand.open));
      const bool is_output = number < statement.operands[0].size();
      if (is_output) {
        code += fmt::format("__attribute__((unused)) auto& {} = {}; ",
                            ptx::Registers::output(number), value);
        value = contains(operand.constraint, "+") ? ptx::Registers::output(number) : "0";
      }
      code += fmt::format(
          "__attribute__((unused)) ::sonde_cpu::ptx::Bits {} = ::sonde_cpu::ptx::bits_of({}); ",
          ptx::Registers::variable(fmt::format("%{}", number++)), value);
    }
  }
  return code;
}

std::string as_cpp(const Tokens& tokens, const AsmStatement& statement,
                   const std::set<std::string>& variables, ptx::Declared& outer, Edits& edits) {
  const std::vector<ptx::Statement> body = ptx::parse(statement.text);
  const std::size_t outputs = statement.operands[0].size();
  ptx::Registers registers(outputs, outputs + statement.operands[1].size(), outer);
  std::string declarations = declare_registers(body, registers);
  // Registers that no braces enclose are for later statements too.
  const bool only_declares = std::ranges::all_of(
      body, [](const ptx::Statement& one) { return one.kind == ptx::Statement::Kind::registers; });
  if (only_declares) {
    outer = registers.declared();
    return declarations;
  }

  declarations += declare_variables(body, variables, registers);
  std::string labels;
  std::string code;
  for (const ptx::Statement& one : body) {
    if (one.kind == ptx::Statement::Kind::instruction) code += ptx::lower(one, registers);
    if (one.kind != ptx::Statement::Kind::label) continue;
    labels += fmt::format("__label__ {}; ", ptx::Registers::variable(one.name));
    code += fmt::format("{}: __attribute__((unused));", ptx::Registers::variable(one.name));
  }
  // The first call is where the line's breakpoints and steps stop, before any of these variables.
  return fmt::format(
      "do {{ ::sonde_cpu::ptx::begin(); {{ {}{}{}using namespace ::sonde_cpu::ptx; {} }} }} while "
      "(0)",
      labels, bind_operands(tokens, statement, edits), declarations, code);
}

std::string as_refusal(std::size_t number, std::string what) {
  std::erase_if(what, [](char letter) { return letter == '"' || letter == '\\' || letter < ' '; });
  return fmt::format(
      "do {{ __attribute__((error(\"{1} in inline PTX or GPU assembly can't run on the CPU device. "
      "Put plain C++ beside it, under #ifdef __SONDE_CPU__\"))) void inline_assembly_{0}(); "
      "inline_assembly_{0}(); }} while (0)",
      number, what);
}

}  // namespace

void rewrite_asm_statement(const Tokens& tokens, std::size_t at,
                           const std::set<std::string>& variables, ptx::Declared& outer,
                           Edits& edits) {
  std::size_t open = at + 1;
  while (tokens.is_word(open)) ++open;
  if (!tokens.is(open, "(") || !tokens.opens(open)) return;
  std::string code;
  try {
    const AsmStatement statement = read_asm_statement(tokens, open);
    // With no instruction it is a barrier to the compiler, which has other constraints here.
    code = ptx::parse(statement.text).empty() ? R"(__asm__ __volatile__("" ::: "memory"))"
                                              : as_cpp(tokens, statement, variables, outer, edits);
  } catch (const ptx::Unsupported& unsupported) {
    code = as_refusal(at, unsupported.what());
  }
  edits.replace_all(at, tokens.after(open), code);
}

}  // namespace sonde::cc
