#include "values/bound.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "cpython/interpreter.h"
#include "values/catalog.h"
#include "values/formatter.h"

namespace sonde::values {
namespace {

// Fields of a PyTypeObject, from the end of its header. They are the same in every version.
enum TypeField : Address {
  tp_name = 8,
  tp_basicsize = 16,
  tp_dealloc = 32,
  tp_methods = 216,
  tp_getset = 232,
  tp_base = 240,
  tp_init = 280,
  tp_new = 296,
};

constexpr std::size_t most_ancestors = 64;
constexpr std::size_t most_attributes = 100;

class BoundReader {
 public:
  BoundReader(const Scene& scene, Address header) : scene_(scene), header_(header) {}

  std::optional<Bound> read(Address object) {
    std::vector<Address> ancestry;
    for (Address type = type_of(object); type != 0 && ancestry.size() < most_ancestors;
         type = field(type, tp_base)) {
      ancestry.push_back(type);
    }
    if (ancestry.size() < 2) return std::nullopt;
    ancestry.pop_back();  // `object`
    if (name_of(ancestry.back()) == "pybind11_object") return in_pybind11(object, ancestry);
    if (contains(name_of(type_of(ancestry.back())), "nb_type")) {
      return in_nanobind(object, ancestry.back());
    }
    for (const Address type : ancestry) {
      if (auto bound = as_own_structure(object, type)) return bound;
    }
    return in_swig(object);
  }

 private:
  [[nodiscard]] Address word(Address at) const {
    return scene_.memory.try_read<Address>(at).value_or(0);
  }
  [[nodiscard]] Address field(Address type, TypeField which) const {
    return word(type + header_ + which);
  }
  [[nodiscard]] Address type_of(Address object) const { return word(object + header_ - 8); }
  [[nodiscard]] std::string name_of(Address type) const {
    return scene_.memory.read_c_string(field(type, tp_name), 256);
  }

  // A large library's types are found from the code of a function that mentions them.
  static std::optional<Type> type_in(Module& module, const std::string& name,
                                     std::string_view mention) {
    Catalog* catalog = Catalog::of(module);
    if (catalog == nullptr) return std::nullopt;
    const std::vector<Symbol> near = module.file()->functions_containing(mention);
    const std::optional<Type> type = catalog->find(name, near.empty() ? 0 : near.front().address);
    return type && type->is_complete() ? type : std::nullopt;
  }

  // `home` is an address in the library that binds the class, whose own library may be another.
  [[nodiscard]] std::optional<Bound> as_class(Address pointer, const std::string& name,
                                              Address home) const {
    if (pointer == 0 || name.empty()) return std::nullopt;
    const std::string bare = name.substr(0, name.find('<'));
    const std::string identifier = bare.substr(bare.find_last_of(": ") + 1);
    const std::string mention = std::to_string(identifier.size()) + identifier;
    for (const ModulePtr& module : scene_.users_modules()) {
      if (module->file() == nullptr || !module->file()->has_debug_info()) continue;
      if (!module->contains(home) && module->file()->functions_containing(mention).empty())
        continue;
      if (const std::optional<Type> type = type_in(*module, name, mention)) {
        return Bound{Object{&scene_, *type, pointer}.most_derived()};
      }
    }
    return std::nullopt;
  }

  // pybind11's record of a class begins with its Python type and its std::type_info.
  [[nodiscard]] Address record_in(Module& module, Address python_type) const {
    std::vector<Symbol> statics = module.file()->variables_containing("internals_pp");
    if (statics.empty()) return 0;
    const auto internals = type_in(module, "pybind11::detail::internals", "13get_internals");
    for (const Symbol& symbol : internals ? statics : std::vector<Symbol>{}) {
      // Which word leads to the registry differs between versions, so each is tried.
      for (Address offset = 0; offset < symbol.size; offset += sizeof(Address)) {
        try {
          const Object registry{&scene_, *internals,
                                word(word(module.loaded(symbol.address) + offset))};
          const Contents types = contents_of(registry.inner({"registered_types_py"}));
          for (const Element& each : types.elements(0, types.count)) {
            if (!each.key || each.key->word(0) != python_type) continue;
            const Address record = word(each.value.word(0));
            if (word(record) == python_type) return record;
          }
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it was some other word
        }
      }
    }
    return 0;
  }

  [[nodiscard]] Address record_of(Address python_type) const {
    static std::map<Address, Address> known;
    Address& record = known[python_type];
    if (record != 0 && word(record) == python_type) return record;
    for (const ModulePtr& module : scene_.users_modules()) {
      if (module->file() == nullptr || !module->file()->has_debug_info()) continue;
      if (record = record_in(*module, python_type); record != 0) return record;
    }
    return 0;
  }

  // A class with one bound base keeps its pointer in the object, and any other in a list.
  std::optional<Bound> in_pybind11(Address object, const std::vector<Address>& ancestry) const {
    constexpr Address flags_offset = 32;
    constexpr Address simple_layout = 2;
    const Address fields = object + header_;
    const bool is_simple = (word(fields + flags_offset) & simple_layout) != 0;
    const Address pointer = is_simple ? word(fields) : word(word(fields));
    for (const Address type : std::span(ancestry).first(ancestry.size() - 1)) {
      if (const Address record = record_of(type)) {
        return as_class(pointer, type_info_name(scene_.memory, word(record + 8)), 0);
      }
    }
    return std::nullopt;
  }

  // nanobind's record follows the type, and has the std::type_info just before the Python type. A
  // class that Python has derived gets a copy of it.
  [[nodiscard]] std::optional<Bound> in_nanobind(Address object, Address root) const {
    struct Instance {
      std::int32_t offset;
      std::uint8_t state : 2;
      std::uint8_t is_direct : 1;
    };
    const Address metatype = type_of(root);
    const Address start = field(field(metatype, tp_base), tp_basicsize);
    constexpr Address furthest = 64;
    for (Address offset = start; offset < start + furthest; offset += sizeof(Address)) {
      if (word(root + offset) != root) continue;
      const auto instance = scene_.memory.read<Instance>(object + header_);
      const Address place = object + instance.offset;
      if (instance.state == 0) return std::nullopt;
      return as_class(instance.is_direct != 0 ? place : word(place),
                      type_info_name(scene_.memory, word(type_of(object) + offset - 8)),
                      field(root, tp_dealloc));
    }
    return std::nullopt;
  }

  // A proxy's `this` has the pointer, and then a record whose second word spells it: "A *|B *".
  [[nodiscard]] std::optional<Bound> in_swig(Address object) const {
    const auto attributes = scene_.python()->children(object, 0, most_attributes);
    const auto self = std::ranges::find(attributes, "this", &cpython::PythonVariable::name);
    if (self == attributes.end() || self->value.type != "SwigPyObject") return std::nullopt;
    const Address fields = self->value.object + header_;
    const std::string names = scene_.memory.read_c_string(word(word(fields + 8) + 8), 1024);
    const std::string_view last = split(names, '|').back();
    return as_class(word(fields), std::string(trim(last.substr(0, last.rfind('*')))),
                    field(type_of(self->value.object), tp_dealloc));
  }

  // Nothing names the structure, so it is known by a customary name, its size and its header.
  [[nodiscard]] std::optional<Bound> as_own_structure(Address object, Address type) const {
    const std::array code = {field(type, tp_dealloc), field(type, tp_new), field(type, tp_init),
                             word(field(type, tp_methods) + 8), word(field(type, tp_getset) + 8)};
    const std::string full = name_of(type);
    const std::string own = full.substr(full.rfind('.') + 1);
    std::string in_cython = "__pyx_obj_";
    for (const std::string_view part : split(full, '.')) {
      if (part.data() + part.size() != full.data() + full.size())
        in_cython += fmt::format("{}{}_", part.size(), part);
    }
    for (const ModulePtr& module : scene_.users_modules()) {
      const auto pc = std::ranges::find_if(code, [&](Address at) { return module->contains(at); });
      Catalog* catalog = pc != code.end() ? Catalog::of(*module) : nullptr;
      if (catalog == nullptr) continue;
      for (const std::string& name :
           {in_cython + own, own + "Object", "Py" + own + "Object", "Py" + own, own}) {
        const std::optional<Type> found = catalog->find(name, module->in_file(*pc));
        if (!found || found->kind() != Type::Kind::record ||
            found->size() != field(type, tp_basicsize)) {
          continue;
        }
        const Object whole{&scene_, *found, object};
        const std::optional<Object> kind = whole.search("ob_type");
        if (kind && kind->address == object + header_ - 8) return Bound{whole, true};
      }
    }
    return std::nullopt;
  }

  const Scene& scene_;
  Address header_;
};

}  // namespace

std::optional<Bound> bound_object(const Scene& scene, Address object, Address header) {
  if (!scene.users_modules) return std::nullopt;
  try {
    return BoundReader(scene, header).read(object);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace sonde::values
