#include "values/shown.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "values/formatter.h"
#include "values/python.h"
#include "values/type_names.h"

namespace sonde::values {
namespace {

using Form = Contents::Form;

constexpr std::size_t longest_text = 1000;
constexpr std::size_t most_elements = 100;
constexpr int deepest = 6;
// One request gives no more than this, whatever size an object claims.
constexpr std::size_t most_children = 100'000;
constexpr const char* unreadable = "<not constructed, or corrupt>";

class Writer {
 public:
  std::string text;

  void write(const Object& object, int depth) {
    const std::size_t start = text.size();
    try {
      write(*object.scene, contents_of(object), depth);
    } catch (const Error& error) {
      text.resize(start);
      text += error.code() == ErrorCode::memory_fault ? unreadable : "<" + error.cause() + ">";
    }
  }

 private:
  void write(const Scene& scene, const Contents& contents, int depth) {
    text += contents.text;
    if (contents.form == Form::python) text += show_python(scene, contents.python, {}).text;
    if (contents.form == Form::array && contents.array) text += array_text(scene, *contents.array);
    if (contents.form == Form::sequence || contents.form == Form::record)
      write_all(contents, depth);
    if (contents.form != Form::holder) return;
    if (depth < deepest) {
      write(contents.elements(0, 1).front().value, depth + 1);
    } else {
      text += "...";
    }
  }

  void write_all(const Contents& contents, int depth) {
    const std::size_t start = text.size();
    const std::size_t wanted = depth < deepest ? std::min(contents.count, most_elements) : 0;
    std::size_t written = 0;
    text += '{';
    for (const Element& element : contents.elements(0, wanted)) {
      if (text.size() > longest_text) break;
      if (written++ > 0) text += ", ";
      if (element.key) {
        text += '[';
        write(*element.key, depth + 1);
        text += "] = ";
      }
      if (!element.name.empty()) text += element.name + " = ";
      write(element.value, depth + 1);
    }
    if (written < contents.count) {
      text += written > 0 ? ", ..." : "...";
      if (contents.form == Form::sequence)
        text.insert(start, fmt::format("size={} ", contents.count));
    }
    text += '}';
  }
};

std::string as_operand(const std::string& expression) {
  const bool is_path = std::ranges::all_of(expression, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_.[]\"").find(static_cast<char>(letter)) != std::string::npos;
  });
  return is_path || expression.empty() ? expression : "(" + expression + ")";
}

void give_children(Shown& shown, const Contents& contents, const std::string& parent,
                   const std::string& to_member) {
  shown.child_count = contents.count;
  shown.indexed = contents.form == Form::sequence;
  shown.children = [contents, parent, to_member](std::size_t start, std::size_t count) {
    std::vector<Shown> children;
    start = std::min(start, contents.count);
    for (const Element& element :
         contents.elements(start, std::min({count, contents.count - start, most_children}))) {
      std::string name = element.name;
      std::string path = name.starts_with('<') ? "" : to_member + name;
      if (name.empty()) {
        path = name =
            "[" + (element.key ? text_of(*element.key) : std::to_string(start + children.size())) +
            "]";
      }
      children.push_back(show(element.value, parent.empty() || path.empty() ? "" : parent + path));
      children.back().name = name;
    }
    return children;
  };
}

// A pointer or a holder opens straight into the members of what it leads to.
void open_into(Shown& shown, const Object& target) {
  const std::string operand = as_operand(shown.expression);
  const std::string held = operand.empty() ? "" : "*" + operand;
  const Contents contents = contents_of(target);
  shown.array = contents.array;
  if (contents.form == Form::record) {
    give_children(shown, contents, operand, "->");
  } else if (contents.form == Form::sequence) {
    give_children(shown, contents, as_operand(held), ".");
  } else {
    shown.child_count = 1;
    shown.children = [target, held](std::size_t start, std::size_t count) {
      std::vector<Shown> children(start == 0 && count > 0 ? 1 : 0, show(target, held));
      for (Shown& child : children) child.name = "*";
      return children;
    };
  }
}

void open(Shown& shown, const Object& object) {
  const Contents contents = contents_of(object);
  const Scene& scene = *object.scene;
  if (contents.form == Form::python || (contents.form == Form::array && contents.array)) {
    const Shown inner = contents.form == Form::python
                            ? show_python(scene, contents.python, {})
                            : show(scene, contents.array.value_or(Array{}), shown.expression);
    shown.child_count = inner.child_count;
    shown.indexed = inner.indexed;
    shown.children = inner.children;
    shown.array = inner.array;
  } else if (contents.form == Form::holder) {
    open_into(shown, contents.elements(0, 1).front().value);
  } else if (contents.count > 0) {
    give_children(shown, contents, as_operand(shown.expression), ".");
  } else if (shown.address > 0U && object.type.target().kind() != Type::Kind::unknown) {
    open_into(shown, object.target());
  }
  if (contents.array) shown.array = contents.array;
}

}  // namespace

std::string text_of(const Object& object) {
  Writer writer;
  writer.write(object, 0);
  return std::move(writer.text);
}

Shown show(const Object& object, const std::string& expression) {
  Shown shown{.text = text_of(object),
              .type = short_type_name(object.type.name()),
              .expression = expression,
              .object = object};
  try {
    if (object.type.kind() == Type::Kind::pointer) shown.address = object.number();
    if (shown.text != unreadable) open(shown, object);
  } catch (const Error&) {
    shown.child_count = 0;
  }
  return shown;
}

Shown show_pointer(const Object& target, const std::string& expression) {
  const bool is_cythons = target.type.template_name().starts_with("__pyx_obj_");
  if ((is_cythons || is_python_object(target.type)) && target.address != 0) {
    Shown shown = show_python(*target.scene, target.address, {});
    shown.expression = expression;
    // A `cdef class` that doesn't open as a bound object still has its structure.
    if (!is_cythons || contains(shown.text, " -> ")) return shown;
  }
  Shown shown{.expression = expression};
  try {
    if (target.address != 0) open_into(shown, target.most_derived());
  } catch (const Error&) {
    shown.child_count = 0;
  }
  return shown;
}

Shown show(const Scene& scene, const Array& array, const std::string& expression) {
  Shown shown{.text = array_text(scene, array), .expression = expression, .array = array};
  if (array.shape.empty() || memory_of(scene, array) == nullptr) return shown;
  shown.child_count = static_cast<std::size_t>(array.shape.front());
  shown.indexed = true;
  shown.children = [&scene, array, parent = as_operand(expression)](std::size_t start,
                                                                    std::size_t count) {
    std::vector<Shown> rows;
    const auto length = static_cast<std::size_t>(array.shape.front());
    for (std::size_t i = start; i < length && rows.size() < std::min(count, most_children); ++i) {
      const std::string name = fmt::format("[{}]", i);
      const Array row = row_of(array, static_cast<std::int64_t>(i));
      Shown& child = rows.emplace_back(show(scene, row, parent.empty() ? "" : parent + name));
      child.name = name;
      child.text = elements_text(scene, row);
      child.type = array.element.name;
    }
    return rows;
  };
  return shown;
}

}  // namespace sonde::values
