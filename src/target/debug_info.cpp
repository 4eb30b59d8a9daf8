#include "target/debug_info.h"

#include <dwarf.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "base/files.h"
#include "base/long_work.h"
#include "base/sort.h"
#include "base/source_paths.h"
#include "target/arch/jumps.h"
#include "target/arch/return_convention.h"
#include "target/names.h"
#include "target/unit.h"

namespace sonde {
namespace {

constexpr std::string_view reading = "Reading debug information";

Dwarf_Word number_attribute(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
  return value;
}

Scope describe(Dwarf_Die* die, const CythonMap* cython) {
  Scope scope{.id = dwarf_dieoffset(die), .inlined = dwarf_tag(die) == DW_TAG_inlined_subroutine};
  Dwarf_Attribute attribute;
  const char* linker = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
  const char* plain = dwarf_diename(die);
  scope.linker_name = linker != nullptr ? linker : "";
  scope.name = linker != nullptr ? function_name(linker) : plain != nullptr ? plain : "";
  // GCC calls a lambda's body artificial too.
  scope.artificial = dwarf_hasattr_integrate(die, DW_AT_artificial) != 0 &&
                     (plain == nullptr || !std::string_view(plain).starts_with("operator()"));
  // gfortran adds an underscore to a procedure that is in no module.
  if (plain != nullptr && scope.name == std::string(plain) + "_") scope.name = plain;
  // The body of a parallel region is the user's code, in a function of the compiler's.
  const std::string_view own = plain != nullptr ? plain : "";
  if (const std::size_t mark = own.find("._omp_fn."); mark != std::string_view::npos) {
    scope.linker_name = own;
    scope.name = function_name(own) + std::string(own.substr(mark));
    scope.artificial = false;
  }
  if (own.find(".omp_outlined") != std::string_view::npos) scope.artificial = false;
  if (cython != nullptr && plain != nullptr && !cython->function_named(plain).empty()) {
    scope.linker_name = plain;
    scope.name = cython->function_named(plain);
  }
  return scope;
}

// GCC keeps the rows of an inlined call that has come to no code, and so has no scope. Those lie at
// the address of the caller's own row.
const LineRow& row_of_scope(Unit& unit, const LineRow& named, Dwarf_Die scope) {
  const auto rows = unit.rows_in({named.address, named.address + 1});
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (rows.size() < 2 || !named.statement || unit.cython() != nullptr ||
      dwarf_formudata(dwarf_attr_integrate(&scope, DW_AT_decl_file, &attribute), &number) != 0)
    return named;
  const std::string file = unit.place_of(number, 0).first;
  const LineRow* own = &named;
  for (const LineRow& row : rows) {
    if (row.statement && *row.file == file) own = &row;
  }
  return *own;
}

struct Candidate {
  Unit* unit;
  LineRow row;
};

// A line has many rows. Each function, or inlined copy, gets one site where it first reaches the
// line. The optimiser may have copied that statement elsewhere, and then each copy gets one.
std::vector<Address> first_in_each_scope(const std::vector<Candidate>& candidates) {
  struct Seen {
    int first_column;
    Address last;
  };
  std::map<const void*, Seen> seen;
  std::vector<Address> addresses;
  for (const Candidate& each : candidates) {
    const LineRow& row = each.row;
    const std::vector<Dwarf_Die> scopes = each.unit->scopes_at(row.address);
    const void* scope = scopes.empty() ? nullptr : scopes.back().addr;
    const auto [known, added] = seen.try_emplace(scope, Seen{row.column, row.address});
    const auto between =
        each.unit->rows_in({std::exchange(known->second.last, row.address), row.address});
    const bool apart = std::ranges::any_of(between, [&](const LineRow& other) {
      return other.statement && other.file == row.file && other.line != row.line;
    });
    if (added || (each.unit->optimised() && apart && known->second.first_column == row.column)) {
      addresses.push_back(row.address);
    }
  }
  return addresses;
}

// gfortran files the code that shares out a parallel loop under the last line of the loop's body.
// That code follows the prologue, and an earlier line of the body follows it.
void drop_loop_setup(std::vector<Candidate>& candidates) {
  const auto [unit, first] = candidates.front();
  std::optional<Dwarf_Die> function =
      is_fortran_source(*first.file) ? unit->function_at(first.address) : std::nullopt;
  const char* name = function ? dwarf_diename(&*function) : nullptr;
  if (name == nullptr || std::strstr(name, "._omp_fn.") == nullptr) return;
  const auto before = unit->rows_in({entry_of(&*function), first.address});
  if (before.empty() ||
      std::ranges::count(before, before.front().line, &LineRow::line) != std::ssize(before))
    return;
  const auto after = unit->rows_in({first.address, candidates.back().row.address});
  const auto head = std::ranges::find_if(
      after, [line = first.line, opening = before.front().line](const LineRow& row) {
        return row.line != line && row.line != opening;
      });
  if (head == after.end() || head->line > first.line) return;
  std::erase_if(candidates,
                [&](const Candidate& each) { return each.row.address < head->address; });
}

std::string code_in(Elf* elf, AddressRange range) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_EXECINSTR) == 0 ||
        range.start < header.sh_addr || range.end > header.sh_addr + header.sh_size)
      continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) break;
    return {static_cast<const char*>(data->d_buf) + (range.start - header.sh_addr),
            range.end - range.start};
  }
  return "";
}

// Unoptimised, a body of one line may have no statement apart from that code. But only such a loop
// ends in a backward jump on a comparison, which leads to the body.
void move_into_loop(std::vector<Candidate>& candidates, Elf* elf) {
  Unit* unit = candidates.front().unit;
  const LineRow first = candidates.front().row;
  if (!is_fortran_source(*first.file) || unit->optimised() || !unit->uses_openmp()) return;
  std::optional<Dwarf_Die> function = unit->function_at(first.address);
  Dwarf_Addr end = 0;
  if (!function || dwarf_highpc(&*function, &end) != 0) return;
  const auto is_on_line = [&](Address address) {
    const LineRow* row = unit->row_at(address);
    return row != nullptr && row->line == first.line && row->file == first.file;
  };
  for (const arch::Jump jump :
       arch::jumps_on_comparison(code_in(elf, {first.address, end}), first.address)) {
    // That jump is filed under the last line too, and precedes it if the body ends in a loop.
    if (jump.only_counts && jump.to < first.address && candidates.back().row.address > jump.from) {
      std::erase_if(candidates,
                    [&](const Candidate& each) { return each.row.address <= jump.from; });
      return;
    }
    if (jump.to >= jump.from || jump.to <= first.address || !is_on_line(jump.from)) continue;
    std::erase_if(candidates, [&](const Candidate& each) {
      return each.unit == unit && each.row.address >= first.address && each.row.address < jump.to;
    });
    if (is_on_line(jump.to) || candidates.empty()) {
      candidates.insert(candidates.begin(), {unit, first});
      candidates.front().row.address = jump.to;
    }
    return;
  }
}

void sort_unique(std::vector<Address>& addresses) {
  sort_runs(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

}  // namespace

std::unique_ptr<DebugInfo> DebugInfo::open(Elf* elf, Address code_start) {
  Dwarf* dwarf = dwarf_begin_elf(elf, DWARF_C_READ, nullptr);
  return dwarf != nullptr ? std::make_unique<DebugInfo>(elf, dwarf, code_start) : nullptr;
}

DebugInfo::DebugInfo(Elf* elf, Dwarf* dwarf, Address code_start)
    : elf_(elf), dwarf_(dwarf), code_start_(std::max<Address>(code_start, 2)) {}

DebugInfo::~DebugInfo() {
  dwarf_end(dwarf_);
}

std::vector<std::unique_ptr<Unit>>& DebugInfo::units() {
  if (!units_.empty()) return units_;
  Dwarf_CU* next = nullptr;
  std::uint8_t kind = 0;
  Dwarf_Die die;
  Dwarf_Die split;
  while (dwarf_get_units(dwarf_, next, &next, nullptr, &kind, &die, &split) == 0) {
    if (kind != DW_UT_compile && kind != DW_UT_skeleton) continue;
    const bool is_split = kind == DW_UT_skeleton && split.addr != nullptr;
    units_.push_back(std::make_unique<Unit>(die, is_split ? split : die, code_start_));
    for (const AddressRange range : ranges_of(&die)) {
      if (range.start >= code_start_)
        spans_.push_back({range.start, range.end, units_.back().get()});
    }
  }
  // An inline function belongs to the first unit that has it, as in the link.
  std::ranges::stable_sort(spans_, {}, &Span::start);
  const auto same_start = [](const Span& a, const Span& b) { return a.start == b.start; };
  spans_.erase(std::unique(spans_.begin(), spans_.end(), same_start), spans_.end());
  return units_;
}

Unit* DebugInfo::unit_at(Address address) {
  units();
  const auto after = std::ranges::upper_bound(spans_, address, {}, &Span::start);
  return after != spans_.begin() && address < (after - 1)->end ? (after - 1)->unit : nullptr;
}

// Searching the raw sections spares reading the units of most libraries. libdw has already
// decompressed them.
bool DebugInfo::mentions(std::string_view text,
                         std::initializer_list<std::string_view> sections) const {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0 || dwarf_getalt(dwarf_) != nullptr) return true;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* name = elf_strptr(elf_, names, header.sh_name);
    const auto is_named = [&](std::string_view end) {
      return std::string_view(name).ends_with(end);
    };
    if (name == nullptr || std::ranges::none_of(sections, is_named)) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) continue;
    if (memmem(data->d_buf, data->d_size, text.data(), text.size()) != nullptr) return true;
  }
  return false;
}

std::vector<Scope> DebugInfo::scopes_at(Address address) {
  Unit* unit = unit_at(address);
  if (unit == nullptr) return {};
  std::vector<Scope> scopes;
  const LineRow* row = unit->row_at(address);
  std::vector<Dwarf_Die> dies = unit->scopes_at(address);
  if (row != nullptr && !dies.empty()) row = &row_of_scope(*unit, *row, dies.back());
  std::string file = row != nullptr && row->line > 0 ? *row->file : "";
  int line = row != nullptr ? row->line : 0;
  if (dies.empty() && line > 0) return {Scope{.file = file, .line = line}};
  for (auto die = dies.rbegin(); die != dies.rend(); ++die) {
    Scope& scope = scopes.emplace_back(describe(&*die, unit->cython()));
    scope.file = file;
    scope.line = line;
    if (!scope.inlined) break;
    std::tie(file, line) =
        unit->place_of(number_attribute(&*die, DW_AT_call_file),
                       static_cast<int>(number_attribute(&*die, DW_AT_call_line)));
  }
  return scopes;
}

Address DebugInfo::after_prologue(Address address) {
  Unit* unit = unit_at(address);
  std::optional<Dwarf_Die> function = unit != nullptr ? unit->function_at(address) : std::nullopt;
  if (!function) return address;
  const Address entry = entry_of(&*function);
  // Location lists describe an optimised function's arguments from its first byte.
  if (unit->optimised()) return entry;
  for (const AddressRange range : ranges_of(&*function)) {
    if (range.start != entry) continue;
    const auto rows = unit->rows_in(range);
    const auto marked = std::ranges::find_if(rows, &LineRow::ends_prologue);
    if (marked != rows.end()) return marked->address;
    const LineRow* opening = unit->row_at(entry);
    Address second = entry;
    for (const LineRow& row : rows) {
      if (!row.statement || row.address == entry || opening == nullptr) continue;
      if (row.line != opening->line || row.column != opening->column) return row.address;
      // A macro that expands to a whole function puts every row in one place.
      if (second == entry) second = row.address;
    }
    return second;
  }
  return entry;
}

bool DebugInfo::in_prologue(Address address) {
  Unit* unit = unit_at(address);
  std::optional<Dwarf_Die> function = unit != nullptr ? unit->function_at(address) : std::nullopt;
  return function && address >= entry_of(&*function) && address < after_prologue(address);
}

ReturnConvention DebugInfo::return_convention(Address address) {
  Unit* unit = unit_at(address);
  std::optional<Dwarf_Die> function = unit != nullptr ? unit->function_at(address) : std::nullopt;
  return function ? return_convention_of(&*function) : ReturnConvention{};
}

std::vector<Address> DebugInfo::statements_around(Address address) {
  std::vector<Address> addresses;
  Unit* unit = unit_at(address);
  std::optional<Dwarf_Die> function = unit != nullptr ? unit->function_at(address) : std::nullopt;
  if (!function) return addresses;
  for (const AddressRange range : ranges_of(&*function)) {
    for (const LineRow& row : unit->rows_in(range)) {
      if (row.statement) addresses.push_back(row.address);
    }
  }
  sort_unique(addresses);
  return addresses;
}

std::vector<Address> DebugInfo::statements_in(const PathFilter& wanted_unit,
                                              const PathFilter& wanted_file) {
  std::vector<Address> addresses;
  for (const auto& unit : units()) {
    if (!wanted_unit(unit->main_source())) continue;
    LongWork::checkpoint(reading);
    std::map<const std::string*, bool> verdicts;
    for (const LineRow& row : unit->rows()) {
      if (!row.statement) continue;
      const auto [verdict, added] = verdicts.try_emplace(row.file);
      if (added) verdict->second = wanted_file(*row.file);
      // The linker may have kept another unit's copy of an inline function, with other offsets.
      if (verdict->second && unit_at(row.address) == unit.get()) addresses.push_back(row.address);
    }
    // Optimised Rust leaves a line no row of its own when all its code comes from inlined calls.
    if (!unit->main_source().ends_with(".rs")) continue;
    for (Dwarf_Die call : unit->inlined_calls()) {
      const std::string file = unit->place_of(number_attribute(&call, DW_AT_call_file), 0).first;
      const Address entry = entry_of(&call);
      if (wanted_file(file) && unit_at(entry) == unit.get()) addresses.push_back(entry);
    }
  }
  sort_unique(addresses);
  return addresses;
}

std::vector<LineMatch> DebugInfo::find_line(std::string_view name, const PathFilter& wanted,
                                            int line) {
  const bool may_be_cythons = CythonMap::is_source(name) && has_cython();
  const auto [known, is_new] = mentioned_files_.try_emplace(std::string(name));
  if (is_new) known->second = mentions(name, {"debug_line_str", "debug_line"});
  if (!may_be_cythons && !known->second) return {};
  std::map<std::string, std::vector<Candidate>> nearest;
  for (const auto& unit : units()) {
    LongWork::checkpoint(reading);
    std::map<const std::string*, bool> verdicts;
    for (const LineRow& row : unit->rows()) {
      if (!row.statement) continue;
      const auto [verdict, added] = verdicts.try_emplace(row.file);
      if (added) verdict->second = base_name(*row.file) == name && wanted(*row.file);
      if (!verdict->second || unit_at(row.address) != unit.get()) continue;
      std::vector<Candidate>& best = nearest[*row.file];
      if (row.line < line || (!best.empty() && row.line > best.front().row.line)) continue;
      if (!best.empty() && row.line < best.front().row.line) best.clear();
      best.push_back({unit.get(), row});
    }
  }
  std::vector<LineMatch> matches;
  for (auto& [file, candidates] : nearest) {
    LineMatch& match = matches.emplace_back(LineMatch{.file = file});
    if (candidates.empty()) continue;
    drop_loop_setup(candidates);
    move_into_loop(candidates, elf_);
    match.line = candidates.front().row.line;
    for (const Address address : first_in_each_scope(candidates)) {
      match.addresses.push_back(in_prologue(address) ? after_prologue(address) : address);
    }
    sort_unique(match.addresses);
  }
  return matches;
}

std::vector<Address> DebugInfo::find_inlined(std::string_view name) {
  std::vector<Address> entries;
  if (!mentions(name, {"debug_str", "debug_info"})) return entries;
  for (const auto& unit : units()) {
    LongWork::checkpoint(reading);
    for (Dwarf_Die call : unit->inlined_calls()) {
      const char* called = dwarf_diename(&call);
      if (called == nullptr || !std::string_view(called).starts_with(name)) continue;
      const Address entry = entry_of(&call);
      if (unqualified_name(called) == name && unit_at(entry) == unit.get())
        entries.push_back(entry);
    }
  }
  sort_unique(entries);
  return entries;
}

bool DebugInfo::has_cython() const {
  return mentions("__pyx_", {"debug_str"});
}

std::vector<Address> DebugInfo::find_cython_function(std::string_view name) {
  const std::string ending = "." + std::string(name);
  std::map<std::uint64_t, Address> first_statements;
  if (!has_cython()) return {};
  for (const auto& unit : units()) {
    if (unit->cython() == nullptr) continue;
    for (const LineRow& row : unit->rows()) {
      if (!row.statement || !CythonMap::is_source(*row.file)) continue;
      for (const Scope& scope : scopes_at(row.address)) {
        const bool meant = ("." + scope.name).ends_with(ending) && scope.line == row.line;
        if (meant) first_statements.try_emplace(scope.id, row.address);
      }
    }
  }
  std::vector<Address> addresses;
  addresses.reserve(first_statements.size());
  for (const auto& [scope, address] : first_statements) addresses.push_back(address);
  return addresses;
}

std::vector<std::string> DebugInfo::main_sources() {
  std::vector<std::string> sources;
  for (const auto& unit : units()) sources.push_back(unit->main_source());
  return sources;
}

Dwarf_CFI_s* DebugInfo::unwind_tables() {
  return dwarf_getcfi(dwarf_);
}

}  // namespace sonde
