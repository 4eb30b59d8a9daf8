#include "cc/locals.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "cc/instruction.h"

namespace sonde::cc {
namespace {

constexpr std::int64_t frame_base_above_rbp = 16;
constexpr std::int64_t widest_gap = 256;
constexpr int deepest_type = 64;

struct DebugEntry {
  std::string_view tag;
  std::string_view name;
  std::string_view label;  // at which a function starts
  std::uint64_t type = 0;  // or the entry of which this is an instance
  std::int64_t size = 0;   // for an array, the number of elements
  std::optional<std::int64_t> offset;
};

class DebugEntries {
 public:
  void read(std::string_view line) {
    const std::size_t mark = line.find("# ");
    const std::string_view data = trim(line.substr(0, mark));
    const std::string_view value = data.substr(data.find_last_of(" \t") + 1);
    if (std::exchange(expects_offset_, false)) entry_->offset = parse_integer(value);
    if (mark == std::string_view::npos) return;
    const std::string_view comment = line.substr(mark + 2);
    if (comment.starts_with("(DIE (")) return begin(comment);
    if (comment.starts_with("end of children of DIE "))
      return end(parse_hex(comment.substr(comment.rfind(' ') + 1)).value_or(0));
    if (entry_ == nullptr) return;
    if (comment.starts_with("DW_OP_")) {
      entry_->offset.reset();
      expects_offset_ = comment == "DW_OP_fbreg";
    } else if (comment.starts_with("DW_AT_")) {
      // A value that many entries share is only in the comment, in brackets.
      const std::size_t open = comment.find('(') + 1;
      read_attribute(comment.substr(0, comment.find_first_of(": ")), line,
                     data.empty() ? comment.substr(open, comment.find(')') - open) : value);
    }
  }

  [[nodiscard]] LocalsByFunction locals() const {
    LocalsByFunction found;
    for (const auto& [function, entry] : variables_) {
      if (!entry->offset) continue;
      LocalVariable variable = {.offset = *entry->offset + frame_base_above_rbp,
                                .is_parameter = entry->tag == "formal_parameter"};
      describe(*entry, variable);
      if (variable.size > 0) found[function].push_back(variable);
    }
    return found;
  }

 private:
  void begin(std::string_view comment) {
    const std::string_view id = comment.substr(6, comment.find(')') - 6);
    std::string_view tag = comment.substr(comment.find("DW_TAG_") + 7);
    tag.remove_suffix(1);
    const std::uint64_t place = parse_hex(id).value_or(0);
    entry_ = &entries_[place];
    entry_->tag = tag;
    if (tag == "array_type") array_ = entry_;
    if (tag == "subrange_type" && array_ != nullptr)
      elements_before_ = array_ == std::exchange(counted_, array_) ? array_->size : 1;
    if (tag == "subrange_type" && array_ != nullptr) array_->size = 0;
    if (tag == "variable" || tag == "formal_parameter") unclaimed_.push_back(place);
  }

  // A function takes the variables inside it. A lambda among them has taken its own by now.
  void end(std::uint64_t place) {
    const DebugEntry& parent = entries_[place];
    if (parent.tag != "subprogram") return;
    const auto first = std::ranges::upper_bound(unclaimed_, place);
    for (auto each = first; each != unclaimed_.end(); ++each)
      variables_.emplace_back(parent.label, &entries_[*each]);
    unclaimed_.erase(first, unclaimed_.end());
  }

  void read_attribute(std::string_view name, std::string_view line, std::string_view value) {
    const std::uint64_t number = parse_hex(value).value_or(0);
    const auto count = static_cast<std::int64_t>(
        value.starts_with("0x") ? number : parse_integer(value).value_or(0));
    if (name == "DW_AT_name") {
      const std::size_t open = line.find('"') + 1;
      entry_->name = line.substr(open, line.find_first_of("\\\"", open) - open);
    } else if (name == "DW_AT_type" || name == "DW_AT_abstract_origin") {
      entry_->type = number;
    } else if (name == "DW_AT_byte_size") {
      entry_->size = count;
    } else if (name == "DW_AT_upper_bound" && array_ != nullptr) {
      // The bound of a variable-length array is an expression, whose operations follow.
      if (!contains(line, ".uleb128")) array_->size = elements_before_ * (count + 1);
    } else if (name == "DW_AT_low_pc" && entry_->tag == "subprogram") {
      entry_->label = value;
    }
  }

  void describe(const DebugEntry& first, LocalVariable& variable) const {
    std::int64_t elements = 1;
    const DebugEntry* entry = &first;
    for (int depth = 0; depth < deepest_type; ++depth) {
      if (variable.name.empty() && entry->tag == first.tag) variable.name = entry->name;
      if (entry->tag == "array_type") {
        elements *= entry->size;
        variable.is_array = variable.is_aggregate = true;
      } else if (entry->size != 0) {
        variable.size = elements * entry->size;
        variable.is_aggregate = variable.is_aggregate ||
                                starts_with_one_of(entry->tag, {"structure", "class", "union"});
        return;
      }
      const auto next = entries_.find(entry->type);
      if (next == entries_.end()) return;
      entry = &next->second;
    }
  }

  std::unordered_map<std::uint64_t, DebugEntry> entries_;
  std::vector<std::pair<std::string_view, const DebugEntry*>> variables_;
  std::vector<std::uint64_t> unclaimed_;
  DebugEntry* entry_ = nullptr;
  DebugEntry* array_ = nullptr;
  DebugEntry* counted_ = nullptr;
  std::int64_t elements_before_ = 1;
  bool expects_offset_ = false;
};

std::int64_t word_at(std::int64_t offset) {
  return offset >> 2;
}

}  // namespace

LocalsByFunction read_locals(std::span<const std::string_view> lines) {
  DebugEntries entries;
  bool is_inside = false;
  for (const std::string_view line : lines) {
    if (line.starts_with("\t.section")) is_inside = contains(line, "\t.debug_info");
    if (is_inside) entries.read(line);
  }
  return entries.locals();
}

std::optional<std::int64_t> frame_offset(std::string_view operand) {
  const std::size_t open = operand.find("(%rbp");
  return open != std::string_view::npos ? parse_integer(operand.substr(0, open)) : std::nullopt;
}

FrameLayout::FrameLayout(std::vector<LocalVariable> variables,
                         std::span<const std::string_view> body)
    : variables_(std::move(variables)) {
  // Where the objects start that a pointer may lead to. Temporaries have no debug information.
  std::set<std::int64_t> targets = {frame_base_above_rbp};
  for (const std::string_view line : body) {
    // In a realigned frame, offsets from rbp are not those of the debug information.
    if (line.starts_with("\tandq\t$-") && contains(line, "%rsp")) variables_.clear();
    if (!line.starts_with("\tleaq\t")) continue;
    if (const auto offset = frame_offset(Instruction(line).memory_operand()))
      targets.insert(*offset);
  }
  for (LocalVariable& variable : variables_) {
    if (variable.is_aggregate) targets.insert(variable.offset);
    const auto next = targets.lower_bound(variable.offset);
    variable.is_pointed_at = next != targets.end() && variable.holds(*next);
  }
  for (LocalVariable& variable : variables_) {
    const std::int64_t end = variable.offset + variable.size;
    const auto next = targets.lower_bound(end);
    if (variable.is_array && next != targets.end())
      variable.gap = std::min(*next - end, widest_gap);
  }
}

const LocalVariable* FrameLayout::indexed(std::string_view object) const {
  if (!contains(object, "[")) return nullptr;
  const std::string_view name = object.substr(0, object.find_first_of(".["));
  if (std::ranges::count(variables_, name, &LocalVariable::name) != 1) return nullptr;
  const LocalVariable& found = *std::ranges::find(variables_, name, &LocalVariable::name);
  return found.is_aggregate ? &found : nullptr;
}

const LocalVariable* FrameLayout::maybe_unwritten(std::int64_t offset) const {
  if (written_.contains(word_at(offset))) return nullptr;
  const auto found = std::ranges::find_if(variables_, [&](const LocalVariable& variable) {
    return !variable.is_parameter && variable.holds(offset);
  });
  return found != variables_.end() ? &*found : nullptr;
}

void FrameLayout::write(std::int64_t offset, int size) {
  if (maybe_unwritten(offset) == nullptr) return;
  for (std::int64_t word = word_at(offset); word <= word_at(offset + size - 1); ++word)
    written_.insert(word);
}

void FrameLayout::jump(std::string_view label, bool always) {
  Words& words = at_labels_.try_emplace(label, written_).first->second;
  std::erase_if(words, [&](std::int64_t word) { return !written_.contains(word); });
  falls_through_ = !always;
}

// A loop's body follows the jump to its condition, and starts with what was written by then.
void FrameLayout::arrive(std::string_view label) {
  if (falls_through_) jump(label, false);
  if (auto node = at_labels_.extract(label)) written_ = std::move(node.mapped());
  falls_through_ = true;
}

}  // namespace sonde::cc
