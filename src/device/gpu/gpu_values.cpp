#include "device/gpu/gpu_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/native_frame.h"
#include "base/error.h"
#include "base/text.h"
#include "device/gpu/kernel_arrays.h"
#include "inspect/gdb_commands.h"
#include "inspect/value_functions.h"
#include "values/shown.h"

namespace sonde {
namespace {

constexpr const char* scratch = "on_gpu";

// Of the address spaces, only those that the source spells out are worth showing.
std::string plain_type(std::string type) {
  for (const std::string_view space : {"@register", "@parameter", "@generic", "@local"}) {
    for (std::size_t at = 0; (at = type.find(space)) != std::string::npos;) {
      type.erase(at, space.size() + 1);
    }
  }
  return std::string(trim(type));
}

std::string quoted(const std::string& expression) {
  return gdb::mi_quote(" " + expression);
}

// With `*` in place of `@`, cuda-gdb would tie the object to a host thread.
std::string create_command(const std::string& options, const std::string& expression) {
  return fmt::format("-var-create {} {} @ {}", options, scratch, quoted(expression));
}

std::string delete_command() {
  return fmt::format("-var-delete {}", scratch);
}

}  // namespace

std::string GpuValues::select(const FrameRef& frame) {
  return gdb_.select(frame.thread.kernel.value(), frame.index);
}

std::uint64_t GpuValues::handle_for(Openable openable) {
  const std::uint64_t count = (first_handle_ + openables_.size()) % gpu_bit;
  openables_.push_back(std::move(openable));
  return (static_cast<std::uint64_t>(process_) << handle_bits) + gpu_bit + count;
}

std::shared_ptr<KernelArray> GpuValues::array_reader(const FrameRef& frame) {
  return std::make_shared<KernelArray>(gdb_, frame.thread.kernel.value().launch.device,
                                       [this, frame] { return select(frame); });
}

Value GpuValues::describe(const std::shared_ptr<KernelArray>& reader, const values::Shown& shown) {
  Value value{shown.text, shown.type, 0, shown.child_count, shown.indexed, shown.expression};
  if (shown.child_count == 0) return value;
  value.handle = handle_for(
      {.rows = [this, reader, open = shown.children](std::size_t start, std::size_t count) {
        std::vector<Variable> rows;
        for (const values::Shown& row : open(start, count))
          rows.push_back({row.name, describe(reader, row)});
        return rows;
      }});
  return value;
}

std::optional<Value> GpuValues::describe_array(const FrameRef& frame,
                                               const std::string& expression) {
  const std::shared_ptr<KernelArray> reader = array_reader(frame);
  const std::optional<values::Array> array = reader->find(expression);
  if (!array) return std::nullopt;
  values::Shown shown = values::show(reader->scene(), *array, expression);
  if (array->shape.empty()) shown.text = values::elements_text(reader->scene(), *array);
  shown.type = array->element.name;
  return describe(reader, shown);
}

std::optional<std::string> GpuValues::call_on_array(const FrameRef& frame,
                                                    const std::string& expression,
                                                    bool may_have_effects) {
  const std::shared_ptr<KernelArray> reader = array_reader(frame);
  const Look look = [&](const std::string& argument) {
    if (auto array = reader->find(argument)) return values::Shown{.array = std::move(array)};
    const Value value = describe(frame, select(frame), argument);
    return values::Shown{.address =
                             value.type.ends_with('*') ? std::optional<Address>(0) : std::nullopt};
  };
  return call_value_function(expression, reader->scene(), look, may_have_effects);
}

Value GpuValues::describe(const FrameRef& frame, const std::string& options,
                          const std::string& expression) {
  const std::vector<gdb::Answer> answers = gdb_.client().run_all(
      {fmt::format("-data-evaluate-expression {} {}", options, quoted(expression)),
       create_command(options, expression), delete_command()});
  // gdb has no slices, and would call an accessor's operator[].
  if (is_packed_accessor(answers[1].fields["type"].text) ||
      (!answers[0].error.empty() && expression.ends_with(']'))) {
    if (std::optional<Value> array = describe_array(frame, expression)) return *array;
  }
  if (contains(answers[0].error, "not available in this corefile")) {
    throw Error(ErrorCode::evaluation, "that memory is not in the GPU's core");
  }
  Value value{.text = answers[0].checked().fields["value"].text,
              .type = plain_type(answers[1].fields["type"].text),
              .child_count = static_cast<std::size_t>(answers[1].fields["numchild"].number()),
              .expression = expression};
  value.indexed = value.type.ends_with(']');
  if (value.child_count > 0) value.handle = handle_for({frame, expression, value.indexed});
  return value;
}

std::vector<Variable> GpuValues::describe_all(const FrameRef& frame,
                                              const std::vector<std::string>& names) {
  const std::string options = select(frame);
  std::vector<Variable> variables;
  for (const std::string& name : names) {
    try {
      variables.push_back({name, describe(frame, options, name)});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      variables.push_back({name, {.text = fmt::format("<{}>", trim(error.cause()))}});
    }
  }
  return variables;
}

std::vector<Variable> GpuValues::locals(const FrameRef& frame) {
  const gdb::Answer answer =
      gdb_.client().run(fmt::format("-stack-list-variables {} --no-values", select(frame)));
  std::vector<gdb::MiValue> listed = answer.checked().fields["variables"].items;
  std::stable_partition(listed.begin(), listed.end(),
                        [](const gdb::MiValue& each) { return each.has("arg"); });
  std::vector<std::string> names;
  for (const gdb::MiValue& each : listed) {
    if (std::ranges::count(names, each["name"].text) == 0) names.push_back(each["name"].text);
  }
  return describe_all(frame, names);
}

std::vector<Variable> GpuValues::globals(const FrameRef& frame) {
  const KernelThread& thread = frame.thread.kernel.value();
  const auto variable = [](const char* name, const Coordinates& at) {
    return Variable{name,
                    {.text = fmt::format("{{x = {}, y = {}, z = {}}}", at[0], at[1], at[2]),
                     .type = "dim3",
                     .expression = name}};
  };
  return {variable("threadIdx", thread.thread), variable("blockIdx", thread.block),
          variable("blockDim", thread.launch.block), variable("gridDim", thread.launch.grid)};
}

std::vector<Variable> GpuValues::registers(const FrameRef& frame) {
  const std::string options = select(frame);
  const std::vector<gdb::Answer> answers = gdb_.client().run_all(
      {"-data-list-register-names " + options,
       fmt::format("-data-list-register-values {} --skip-unavailable x", options)});
  const std::vector<gdb::MiValue>& names = answers[0].checked().fields["register-names"].items;
  std::vector<Variable> variables;
  for (const gdb::MiValue& each : answers[1].checked().fields["register-values"].items) {
    const auto number = static_cast<std::size_t>(each["number"].number());
    if (number >= names.size()) continue;
    const std::string& name = names[number].text;
    variables.push_back({name, {.text = each["value"].text, .expression = "$" + name}});
  }
  return variables;
}

Value GpuValues::evaluate(const FrameRef& frame, const std::string& typed, bool may_assign) {
  if (const auto unevaluated = argument_of_whatis(typed))
    return evaluate(frame, *unevaluated, false);
  const std::string expression = gdb_.translate(typed, frame.thread.kernel.value());
  if (auto text = call_on_array(frame, expression, may_assign)) return {.text = *text};
  const std::string options = select(frame);
  if (!may_have_effects(expression)) {
    const bool has_shape = contains(expression, "@(");
    const std::optional<Value> array = has_shape ? describe_array(frame, expression) : std::nullopt;
    return array ? *array : describe(frame, options, expression);
  }
  if (!may_assign) {
    throw WouldRunCode("that could change the program");
  }
  // No function can be called on a GPU, and gdb would try the host's of that name.
  const std::vector<gdb::Answer> answers = gdb_.client().run_all(
      {gdb::console_command("with may-call-functions off -- output " + expression, options)});
  if (contains(answers[0].error, "may-call-functions")) {
    throw Error(ErrorCode::evaluation, "no function can be called on a GPU");
  }
  return {.text = answers[0].checked().console};
}

std::string GpuValues::gdb_command(const FrameRef& frame, const std::string& command) {
  check_gdb_command(command);
  return gdb_.client().run(gdb::console_command(command, select(frame))).checked().console;
}

Value GpuValues::assign(const FrameRef& frame, const std::string& target,
                        const std::string& expression) {
  return evaluate(frame, fmt::format("({}) = ({})", target, expression), true);
}

void GpuValues::forget_handles() {
  first_handle_ += openables_.size();
  openables_.clear();
}

// gdb puts a class's members under children called "public" and "private", which have no type.
void GpuValues::collect_members(const std::string& object, const std::string& range,
                                std::vector<gdb::MiValue>& members) {
  const gdb::Answer answer =
      gdb_.client().run(fmt::format("-var-list-children {} {}", gdb::mi_quote(object), range));
  for (const gdb::MiValue& child : answer.fields["children"].items) {
    if (child.has("type")) {
      members.push_back(child);
    } else {
      collect_members(child["name"].text, {}, members);
    }
  }
}

std::vector<Variable> GpuValues::children(std::uint64_t handle, std::size_t start,
                                          std::size_t count) {
  const std::uint64_t index = (handle - first_handle_) % gpu_bit;
  if (index >= openables_.size()) {
    throw Error(ErrorCode::wrong_state, "that value is from an earlier stop", "Evaluate it again.");
  }
  const Openable parent = openables_[index];
  if (parent.rows) return parent.rows(start, count);
  gdb::Client& client = gdb_.client();
  count = std::min<std::size_t>(count, INT32_MAX / 2);
  std::vector<gdb::MiValue> members;
  client.run(create_command(select(parent.frame), parent.expression)).checked();
  collect_members(scratch, parent.indexed ? fmt::format("{} {}", start, start + count) : "",
                  members);
  std::vector<std::string> names;
  std::vector<std::string> paths;
  for (std::size_t i = parent.indexed ? 0 : start; i < members.size() && paths.size() < count;
       ++i) {
    const std::string& name = members[i]["exp"].text;
    names.push_back(parent.indexed ? "[" + name + "]" : name);
    paths.push_back(
        client.run("-var-info-path-expression " + gdb::mi_quote(members[i]["name"].text))
            .fields["path_expr"]
            .text);
  }
  client.run(delete_command());
  std::vector<Variable> variables = describe_all(parent.frame, paths);
  for (std::size_t i = 0; i < names.size(); ++i) variables[i].name = names[i];
  return variables;
}

}  // namespace sonde
