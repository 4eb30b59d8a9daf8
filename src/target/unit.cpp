#include "target/unit.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "target/workspace.h"

namespace sonde {
namespace {

std::string text_attribute(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
  return text != nullptr ? text : "";
}

// rustc adds the name of the piece that it compiled: "src/lib.rs/@/a1b2".
std::string source_name_of(Dwarf_Die* unit) {
  const std::string name = text_attribute(unit, DW_AT_name);
  return name.substr(0, name.find("/@/"));
}

// GCC lists its flags in the producer; the last -O wins.
bool built_optimised(const std::string& producer) {
  const std::size_t flag = producer.rfind(" -O");
  return flag != std::string::npos && producer.substr(flag + 3, 1) != "0";
}

void collect_inlined(Dwarf_Die parent, Address address, std::vector<Dwarf_Die>& scopes) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) continue;
    if (dwarf_haspc(&child, address) != 1) continue;
    if (tag == DW_TAG_inlined_subroutine) scopes.push_back(child);
    collect_inlined(child, address, scopes);
    return;
  }
}

}  // namespace

std::vector<AddressRange> ranges_of(Dwarf_Die* die) {
  std::vector<AddressRange> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
    if (start < end) ranges.push_back({start, end});
  }
  return ranges;
}

Address entry_of(Dwarf_Die* die) {
  Dwarf_Addr entry = 0;
  if (dwarf_entrypc(die, &entry) == 0) return entry;
  const std::vector<AddressRange> ranges = ranges_of(die);
  return ranges.empty() ? 0 : ranges.front().start;
}

Unit::Unit(Dwarf_Die unit, Dwarf_Die tree, Address code_start)
    : unit_(unit),
      tree_(tree),
      code_start_(code_start),
      folder_(text_attribute(&tree_, DW_AT_comp_dir)),
      main_source_(source_in_workspace(absolute_path(source_name_of(&tree_), folder_))),
      optimised_(built_optimised(text_attribute(&tree_, DW_AT_producer))) {}

bool Unit::uses_openmp() {
  return text_attribute(&tree_, DW_AT_producer).find(" -fopenmp") != std::string::npos;
}

const std::string* Unit::intern(const char* path) {
  const auto [entry, added] = paths_.try_emplace(path);
  if (added && path != nullptr) entry->second = source_in_workspace(absolute_path(path, folder_));
  return &entry->second;
}

std::span<const LineRow> Unit::rows() {
  if (std::exchange(rows_read_, true)) return rows_;
  Dwarf_Lines* lines = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(&unit_, &lines, &count) != 0) return rows_;
  // The rows of a function that the linker dropped count from 0, and may run into real code.
  std::vector<AddressRange> kept = ranges_of(&unit_);
  std::erase_if(kept, [&](AddressRange range) { return range.start < code_start_; });
  std::ranges::sort(kept, {}, &AddressRange::start);
  auto range = kept.begin();
  rows_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    Dwarf_Line* line = dwarf_onesrcline(lines, i);
    LineRow row{};
    dwarf_lineaddr(line, &row.address);
    dwarf_lineendsequence(line, &row.ends_sequence);
    while (range != kept.end() && range->end + (row.ends_sequence ? 1 : 0) <= row.address) ++range;
    if (range == kept.end() || row.address < range->start) continue;
    dwarf_lineno(line, &row.line);
    dwarf_linecol(line, &row.column);
    dwarf_linebeginstatement(line, &row.statement);
    dwarf_lineprologueend(line, &row.ends_prologue);
    row.statement = row.statement && !row.ends_sequence && row.line > 0;
    row.file = intern(dwarf_linesrc(line, nullptr, nullptr));
    rows_.push_back(row);
  }
  if (cython() != nullptr) trace_rows_to_cython();
  return rows_;
}

const CythonMap* Unit::cython() {
  if (!cython_) cython_ = CythonMap::read(main_source_, folder_);
  return cython_->get();
}

// One line of Cython is many lines of C, which are told apart as if they were its columns.
void Unit::trace_rows_to_cython() {
  for (LineRow& row : rows_) {
    if (*row.file != main_source_) continue;
    const CythonMap::Place place = cython()->place_of(row.line);
    if (place.file == nullptr) continue;
    row.file = place.file;
    row.column = std::exchange(row.line, place.line);
    row.statement = row.statement && place.in_body;
  }
}

std::span<const LineRow> Unit::rows_in(AddressRange range) {
  const auto all = rows();
  return {std::ranges::lower_bound(all, range.start, {}, &LineRow::address),
          std::ranges::lower_bound(all, range.end, {}, &LineRow::address)};
}

const LineRow* Unit::row_at(Address address) {
  const auto all = rows();
  const auto after = std::ranges::upper_bound(all, address, {}, &LineRow::address);
  if (after == all.begin()) return nullptr;
  const Address start = (after - 1)->address;
  const LineRow* best = nullptr;
  // Optimised code has several rows at one address. At its first byte, the statement that begins
  // there is the one to name.
  for (const LineRow& row : rows_in({start, start + 1})) {
    if (row.ends_sequence) continue;
    if (best == nullptr || row.statement || !best->statement || start != address) best = &row;
  }
  return best;
}

std::pair<std::string, int> Unit::place_of(std::size_t file, int line) {
  Dwarf_Files* files = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrcfiles(&tree_, &files, &count) != 0 || file >= count) return {"", line};
  const std::string& path = *intern(dwarf_filesrc(files, file, nullptr, nullptr));
  if (path == main_source_ && cython() != nullptr) {
    if (const auto place = cython()->place_of(line); place.file != nullptr)
      return {*place.file, place.line};
  }
  return {path, line};
}

void Unit::index_children(Dwarf_Die* parent) {
  Dwarf_Die child;
  for (int end = dwarf_child(parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      if (dwarf_hasattr(&child, DW_AT_declaration) != 0) continue;
      for (const AddressRange range : ranges_of(&child)) {
        if (range.start >= code_start_) functions_.push_back({range, child});
      }
    }
    if (tag == DW_TAG_inlined_subroutine) inlined_calls_.push_back(child);
    if (dwarf_haschildren(&child) > 0) index_children(&child);
  }
}

void Unit::index_functions() {
  if (std::exchange(indexed_, true)) return;
  index_children(&tree_);
  std::ranges::sort(functions_, {}, [](const Function& function) { return function.range.start; });
}

std::optional<Dwarf_Die> Unit::function_at(Address address) {
  index_functions();
  const auto after = std::ranges::upper_bound(
      functions_, address, {}, [](const Function& function) { return function.range.start; });
  if (after == functions_.begin() || address >= (after - 1)->range.end) return std::nullopt;
  return (after - 1)->die;
}

std::vector<Dwarf_Die> Unit::scopes_at(Address address) {
  const std::optional<Dwarf_Die> function = function_at(address);
  if (!function) return {};
  std::vector<Dwarf_Die> scopes = {*function};
  collect_inlined(*function, address, scopes);
  return scopes;
}

const std::vector<Dwarf_Die>& Unit::inlined_calls() {
  index_functions();
  return inlined_calls_;
}

}  // namespace sonde
