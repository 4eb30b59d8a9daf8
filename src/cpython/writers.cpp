// One writer for each built-in type that can be shown from memory. A new one is a row of `writers`.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cpython/literals.h"
#include "cpython/numpy.h"
#include "cpython/repr.h"
#include "cpython/tables.h"

namespace sonde::cpython {
namespace {

bool is_python2(const Repr& repr) {
  return repr.objects().layout().python2_values;
}

void write_none(Repr& repr, Address /*object*/) {
  repr.add("None");
}

void write_ellipsis(Repr& repr, Address /*object*/) {
  repr.add("Ellipsis");
}

void write_bool(Repr& repr, Address object) {
  repr.add(repr.objects().integer(object) == "0" ? "False" : "True");
}

void write_int(Repr& repr, Address object) {
  const std::optional<std::string> digits = repr.objects().integer(object);
  if (!digits) repr.doubt();
  repr.add(digits.value_or("<an int too long to show>"));
}

void write_long(Repr& repr, Address object) {
  write_int(repr, object);
  repr.add("L");
}

void write_float(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  repr.add(float_literal(objects.get<double>(object, objects.layout().value.payload)));
}

void write_complex(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const auto parts = objects.get<std::array<double, 2>>(object, objects.layout().value.payload);
  repr.add(complex_literal(parts[0], parts[1]));
}

// A dictionary's last key should still be told from its neighbours.
std::size_t room_for_text(const Repr& repr) {
  return std::max<std::size_t>(repr.room(), 32);
}

void write_quoted(Repr& repr, const Characters& characters, bool ascii_only) {
  const Quoted quoted = quote(characters.start, ascii_only);
  const bool cut = characters.start.size() < characters.length;
  repr.add(quoted.text);
  if (cut) repr.add(fmt::format("... ({} in all)", characters.length));
  if (cut || !quoted.exact) repr.doubt();
}

void write_raw(Repr& repr, Address data, std::size_t size) {
  Characters characters{.length = size};
  for (const char byte : repr.objects().bytes(data, std::min(size, room_for_text(repr)))) {
    characters.start += static_cast<std::uint8_t>(byte);
  }
  write_quoted(repr, characters, true);
}

void write_bytes(Repr& repr, Address object) {
  if (!is_python2(repr)) repr.add("b");
  write_raw(repr, object + repr.objects().layout().value.bytes, repr.objects().size_of(object));
}

void write_unicode(Repr& repr, Address object) {
  if (is_python2(repr)) repr.add("u");
  write_quoted(repr, repr.objects().characters(object, room_for_text(repr)), is_python2(repr));
}

void write_str(Repr& repr, Address object) {
  (is_python2(repr) ? write_bytes : write_unicode)(repr, object);
}

void write_bytearray(Repr& repr, Address object) {
  constexpr int start_field = 3;  // Python 2 keeps its only pointer there too
  Objects& objects = repr.objects();
  repr.add(objects.type_of(object).short_name() + "(b");
  write_raw(repr, objects.field(object, start_field), objects.size_of(object));
  repr.add(")");
  repr.doubt();  // its quotes are escaped by rules of its own
}

// Returns how many there are.
std::size_t write_items(Repr& repr, Address sequence) {
  Objects& objects = repr.objects();
  const std::optional<Items> items = objects.items(sequence);
  if (!items) Reader::corrupt(sequence);
  for (std::size_t i = 0; i < items->count && repr.start_element(i); ++i) {
    repr.write(objects.item(*items, i));
  }
  return items->count;
}

void write_list(Repr& repr, Address object) {
  if (repr.is_cycle()) return repr.add("[...]");
  repr.add("[");
  write_items(repr, object);
  repr.add("]");
}

void write_tuple(Repr& repr, Address object) {
  if (repr.is_cycle()) return repr.add("(...)");
  repr.add("(");
  repr.add(write_items(repr, object) == 1 ? ",)" : ")");
}

EntryVisitor entry_writer(Repr& repr) {
  return [&repr, index = std::size_t{0}](Address key, Address value) mutable {
    if (!repr.start_element(index++)) return false;
    repr.write(key);
    if (value != 0) {
      repr.add(": ");
      repr.write(value);
    }
    return true;
  };
}

void write_dict(Repr& repr, Address object) {
  if (repr.is_cycle()) return repr.add("{...}");
  repr.add("{");
  visit_dict(repr.objects(), object, entry_writer(repr));
  repr.add("}");
}

void write_set(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const Type& type = objects.type_of(object);
  const bool python2 = is_python2(repr);
  if (!python2 && objects.count(object, objects.layout().value.set_used) == 0) {
    return repr.add(type.name + "()");
  }
  const bool named = python2 || !type.is("set");
  if (named) repr.add(type.name + "(");
  repr.add(python2 ? "[" : "{");
  visit_set(objects, object, entry_writer(repr));
  repr.add(python2 ? "]" : "}");
  if (named) repr.add(")");
}

void write_fields(Repr& repr, Address object, int count) {
  repr.add(repr.objects().type_of(object).name + "(");
  for (int i = 0; i < count && repr.start_element(i); ++i) {
    repr.write(repr.objects().field(object, i));
  }
  repr.add(")");
}

void write_slice(Repr& repr, Address object) {
  write_fields(repr, object, 3);
}

void write_range(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  write_fields(repr, object, objects.integer(objects.field(object, 2)) == "1" ? 2 : 3);
}

void write_exception(Repr& repr, Address object) {
  repr.add(repr.objects().type_of(object).short_name() + "(");
  // Old versions put a comma after a lone argument.
  if (write_items(repr, repr.objects().field(object, 1)) == 1 &&
      !present(repr.objects().layout().runtime.interpreters)) {
    repr.add(",");
  }
  repr.add(")");
}

std::string function_name(Objects& objects, Address function) {
  return objects.string(objects.pointer(function, objects.layout().value.function_name));
}

void write_function(Repr& repr, Address object) {
  repr.add(fmt::format("<function {} at {:#x}>", function_name(repr.objects(), object), object));
}

void write_method(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const Address function = objects.field(object, 0);
  const bool named = objects.type_of(function).is("function");
  if (!named) repr.doubt();
  repr.add("<bound method " + (named ? function_name(objects, function) : "?") + " of ");
  repr.write(objects.field(object, 1));
  repr.add(">");
}

void write_builtin(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const std::string name = objects.c_string(objects.pointer(objects.field(object, 0)));
  const Address self = objects.field(object, 1);
  if (self == 0 || objects.builtin_base(self, "module") != nullptr) {
    return repr.add("<built-in function " + name + ">");
  }
  repr.add(fmt::format("<built-in method {} of {} object at {:#x}>", name,
                       objects.type_of(self).name, self));
}

void write_class(Repr& repr, Address object) {
  const Type& type = repr.objects().type_at(object);
  repr.add(fmt::format("<{} '{}'>", is_python2(repr) && !type.on_heap() ? "type" : "class",
                       qualified_name(repr.objects(), type)));
}

void write_module(Repr& repr, Address object) {
  Objects& objects = repr.objects();
  const Address names = objects.field(object, 0);
  repr.add("<module ");
  repr.write(find_in_dict(objects, names, "__name__"));
  if (const Address file = find_in_dict(objects, names, "__file__"); file != 0) {
    repr.add(" from ");
    repr.write(file);
  }
  repr.add(">");
  repr.doubt();  // the import system has the last word
}

template <char Code>
constexpr Writer numpy_scalar(std::string_view type) {
  return {type, [](Repr& repr, Address object) { write_scalar(repr, object, Code); }, true};
}

constexpr std::array writers{
    Writer{"NoneType", write_none},
    Writer{"ellipsis", write_ellipsis},
    Writer{"bool", write_bool},
    Writer{"int", write_int},
    Writer{"long", write_long},
    Writer{"float", write_float},
    Writer{"complex", write_complex},
    Writer{"str", write_str},
    Writer{"unicode", write_unicode},
    Writer{"bytes", write_bytes},
    Writer{"bytearray", write_bytearray, true},
    Writer{"list", write_list},
    Writer{"tuple", write_tuple},
    Writer{"dict", write_dict},
    Writer{"set", write_set, true},
    Writer{"frozenset", write_set, true},
    Writer{"slice", write_slice},
    Writer{"range", write_range},
    Writer{"BaseException", write_exception, true},
    Writer{"exceptions.BaseException", write_exception, true},
    Writer{"function", write_function},
    Writer{"method", write_method},
    Writer{"builtin_function_or_method", write_builtin},
    Writer{"type", write_class, true},
    Writer{"module", write_module, true},
    Writer{"numpy.ndarray", write_array, true},
    numpy_scalar<'?'>("numpy.bool"),
    numpy_scalar<'?'>("numpy.bool_"),
    numpy_scalar<'b'>("numpy.int8"),
    numpy_scalar<'B'>("numpy.uint8"),
    numpy_scalar<'h'>("numpy.int16"),
    numpy_scalar<'H'>("numpy.uint16"),
    numpy_scalar<'i'>("numpy.int32"),
    numpy_scalar<'I'>("numpy.uint32"),
    numpy_scalar<'l'>("numpy.int64"),
    numpy_scalar<'L'>("numpy.uint64"),
    numpy_scalar<'f'>("numpy.float32"),
    numpy_scalar<'g'>("numpy.longdouble"),
    numpy_scalar<'g'>("numpy.float128"),
};

}  // namespace

const Writer* find_writer(const Type& type) {
  const auto* found = std::find_if(writers.begin(), writers.end(),
                                   [&](const Writer& writer) { return type.is(writer.type); });
  return found == writers.end() ? nullptr : found;
}

}  // namespace sonde::cpython
