// Fortran's values as text and as trees. An array is written by its first index, as NumPy writes
// the array that f2py passes.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "expr/fortran/evaluator.h"
#include "values/arrays/axis_text.h"

namespace sonde::expr::fortran {
namespace {

constexpr std::size_t longest_text = 1500;
constexpr std::int64_t most_shown_whole = 100;
constexpr std::size_t most_children = 100'000;
constexpr int deepest_shown = 4;

values::ElementType numpy_type_of(const Datum& datum) {
  const char* family = datum.category == Category::real      ? "float"
                       : datum.category == Category::complex ? "complex"
                                                             : "int";
  return values::element_type(fmt::format("{}{}", family, 8 * datum.size));
}

Datum row_in(Datum array, std::int64_t offset) {
  array.address += static_cast<Address>(offset) * static_cast<Address>(array.axes.front().stride);
  array.axes.erase(array.axes.begin());
  return array;
}

std::string scalar_text(const Memory& memory, const Datum& datum) {
  if (datum.category == Category::other)
    return fmt::format("<{}, which only `gdb print` shows>", datum.type_name());
  const std::string bytes = memory.read_bytes(datum.address, std::min(datum.size, longest_text));
  if (datum.category == Category::character)
    return fmt::format("'{}'{}", printable(bytes), bytes.size() < datum.size ? "..." : "");
  if (datum.category == Category::logical)
    return bytes.find_first_not_of('\0') != std::string::npos ? ".true." : ".false.";
  if (datum.category != Category::complex) return values::number_text(numpy_type_of(datum), bytes);
  const values::ElementType half = numpy_type_of({Category::real, datum.size / 2});
  return fmt::format("({}, {})", values::number_text(half, bytes),
                     values::number_text(half, bytes.substr(half.size)));
}

class TextWriter {
 public:
  explicit TextWriter(const Scope& scope) : scope_(scope) {}

  std::string text;

  void write(const Datum& datum, int depth) {
    if (!datum.lack.empty()) {
      text += "<" + datum.lack + ">";
    } else if (datum.is_pointer && depth > 0 && datum.category == Category::derived) {
      text += fmt::format("=> {:#x}", datum.address);
    } else if (std::ranges::any_of(datum.axes, &Axis::is_open)) {
      text += fmt::format("{} <size unknown, at {:#x}>", datum.bounds_text(), datum.address);
    } else {
      if (!datum.axes.empty()) text += datum.bounds_text() + " ";
      write_elements(datum,
                     datum.count() <= most_shown_whole ? most_shown_whole
                     : datum.axes.size() > 2           ? 2
                                                       : 3,
                     depth);
    }
  }

 private:
  // `edge` elements are shown at each end of an axis.
  void write_elements(const Datum& datum, std::int64_t edge, int depth) {
    if (datum.axes.empty()) return write_scalar(datum, depth);
    const std::int64_t length = datum.count() == 0 ? 0 : datum.axes.front().extent;
    values::write_axis(text, length, edge, longest_text,
                       [&](std::int64_t i) { write_elements(row_in(datum, i), edge, depth); });
  }

  void write_scalar(const Datum& datum, int depth) {
    if (datum.category != Category::derived) {
      text += scalar_text(scope_.memory(), datum);
      return;
    }
    text += '(';
    for (const std::string& name : component_names(datum)) {
      if (!text.ends_with('(')) text += ", ";
      if (text.size() > longest_text || depth >= deepest_shown) {
        text += "...";
        break;
      }
      text += name + " = ";
      const std::size_t start = text.size();
      try {
        write(scope_.component(datum, name).value(), depth + 1);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::memory_fault) throw;
        text.replace(start, std::string::npos, "<not set up yet, or corrupt>");
      }
    }
    text += ')';
  }

  const Scope& scope_;
};

std::optional<values::Array> as_array(const Datum& datum) {
  if (datum.category > Category::logical || datum.axes.empty()) return std::nullopt;
  values::Array array{.element = numpy_type_of(datum), .data = datum.address};
  for (const Axis& axis : datum.axes) {
    array.shape.push_back(axis.extent);
    array.strides.push_back(axis.stride);
    array.lower_bounds.push_back(axis.lower);
  }
  values::check_shape(array);
  return array;
}

// `taken` is the subscripts so far, each followed by a comma.
void open_array(values::Shown& shown, const values::Scene& scene, const Scope& scope,
                const Datum& array, const std::string& base, const std::string& taken) {
  shown.indexed = true;
  shown.child_count = static_cast<std::size_t>(array.axes.front().extent);
  shown.children = [&scene, scope, array, base, taken](std::size_t start, std::size_t count) {
    std::vector<values::Shown> rows;
    const Axis& axis = array.axes.front();
    for (auto i = static_cast<std::int64_t>(start);
         i < axis.extent && rows.size() < std::min(count, most_children); ++i) {
      const Datum row = row_in(array, i);
      const std::string subscripts = taken + std::to_string(axis.lower + i);
      std::string name = "(" + subscripts;
      for (std::size_t rest = 0; rest < row.axes.size(); ++rest) name += ",:";
      name += ")";
      values::Shown& child =
          rows.emplace_back(show(scene, scope, row, base.empty() ? "" : base + name));
      child.name = name;
      if (!row.axes.empty()) open_array(child, scene, scope, row, base, subscripts + ",");
    }
    return rows;
  };
}

}  // namespace

values::Shown show(const values::Scene& scene, const Scope& scope, const Datum& datum,
                   const std::string& expression) {
  values::Shown shown{
      .type = datum.type_name() + (datum.axes.empty() ? "" : ", dimension" + datum.bounds_text()),
      .expression = expression};
  TextWriter writer(scope);
  const bool is_whole = datum.lack.empty() && std::ranges::none_of(datum.axes, &Axis::is_open);
  try {
    writer.write(datum, 0);
    if (is_whole) shown.array = as_array(datum);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::memory_fault) throw;
    shown.text = "<not set up yet, or corrupt>";
    return shown;
  }
  shown.text = std::move(writer.text);
  // Children are read after this evaluation's link to gdb has gone.
  Scope lasting = scope;
  lasting.gdb = nullptr;
  lasting.callers = nullptr;
  const bool is_path = std::ranges::all_of(expression, [](char c) {
    return is_in_word(c) || contains("%(),: ", {&c, 1});
  });
  if (is_whole && !datum.axes.empty()) {
    open_array(shown, scene, lasting, datum,
               is_path && !expression.ends_with(')') ? expression : "", "");
  } else if (is_whole && datum.category == Category::derived) {
    const std::vector<std::string> names = component_names(datum);
    shown.child_count = names.size();
    shown.children = [&scene, lasting, datum, names, expression](std::size_t start,
                                                                 std::size_t count) {
      std::vector<values::Shown> parts;
      for (std::size_t i = start; i < names.size() && parts.size() < count; ++i) {
        parts.push_back(show(scene, lasting, lasting.component(datum, names[i]).value(),
                             expression.empty() ? "" : expression + "%" + names[i]));
        parts.back().name = names[i];
      }
      return parts;
    };
  }
  return shown;
}

}  // namespace sonde::expr::fortran
