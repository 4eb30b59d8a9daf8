// Just enough of the languages' syntax to tell where a statement or a definition ends.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sonde::commands {

// Past the string literal that opens at `start`; npos if it is never closed.
std::size_t end_of_string(std::string_view text, std::size_t start);

// Python that ends inside brackets or a triple-quoted string, or with a backslash.
bool is_unfinished_python(std::string_view text);
// A decorator, or a line such as "for x in y:" whose body has yet to come.
bool opens_python_block(std::string_view text);
// Whether a line belongs to the compound statement `block` that comes before it.
bool continues_python_block(std::string_view block, std::string_view line);

// The first and last lines, from 1, of the definition that holds `line` or begins there. `name` is
// the function's, and `file` tells the language.
std::pair<int, int> extent_of_definition(const std::vector<std::string>& lines,
                                         std::string_view file, std::string_view name, int line);

}  // namespace sonde::commands
