#include "profile/compare.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "profile/names.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

/// Rows of the two profiles that may be the same function.
struct Candidates {
  std::vector<const Row*> before, after;
};

std::string without_addresses(std::string name) {
  for (size_t at = 0; (at = name.find("0x", at)) != std::string::npos; at += 2) {
    const size_t digits =
        std::min(name.find_first_not_of("0123456789abcdefABCDEF", at + 2), name.size()) - at - 2;
    if (digits >= 6) name.erase(at + 2, digits);
  }
  return name;
}

/// A key that ignores folders, line numbers and addresses.
std::string loose_key(const Row& row) {
  const Location location = Location::of(row.name);
  return location.base_name() + '\0' + without_addresses(location.function);
}

/// The folder that holds the file, which tells one package's `utils.py` from another's.
std::string parent_folder(const Row& row) {
  const Location location = Location::of(row.name);
  const size_t end = location.file.find_last_of("/\\");
  if (end == std::string::npos || end == 0 || location.category() == "notebook") return "";
  const size_t begin = location.file.find_last_of("/\\", end - 1) + 1;
  return location.file.substr(begin, end - begin);
}

template <class Key>
std::map<std::string, Candidates> split_by(const Candidates& candidates, const Key& key) {
  std::map<std::string, Candidates> groups;
  for (const Row* row : candidates.before) groups[key(*row)].before.push_back(row);
  for (const Row* row : candidates.after) groups[key(*row)].after.push_back(row);
  return groups;
}

/// Pairs rows of one name in the order of their lines. If the two sides have different numbers of
/// them, each side is added up.
void pair_by_line_order(Candidates candidates, std::vector<RowMatch>& matches) {
  const auto line = [](const Row* row) { return Location::of(row->name).line; };
  std::ranges::stable_sort(candidates.before, {}, line);
  std::ranges::stable_sort(candidates.after, {}, line);
  const auto& [before, after] = candidates;
  if (before.empty() || after.empty()) {
    for (const Row* row : before) matches.push_back({row->name, *row, std::nullopt});
    for (const Row* row : after) matches.push_back({row->name, std::nullopt, *row});
  } else if (before.size() == after.size()) {
    const bool unmoved = std::ranges::equal(before, after, {}, line, line);
    for (size_t i = 0; i < before.size(); ++i)
      matches.push_back({after[i]->name, *before[i], *after[i], before.size() > 1 && !unmoved});
  } else {
    RowMatch& sum =
        matches.emplace_back(after[0]->name, Row{before[0]->name}, Row{after[0]->name}, true);
    for (const Row* row : before) *sum.before += *row;
    for (const Row* row : after) *sum.after += *row;
  }
}

/// For each file, how many lines each uniquely named function has moved, keyed by its old line.
using LineShifts = std::map<std::string, std::map<int64_t, int64_t>>;

LineShifts line_shifts(const std::map<std::string, Candidates>& groups) {
  LineShifts shifts;
  for (const auto& [key, candidates] : groups) {
    if (candidates.before.size() != 1 || candidates.after.size() != 1) continue;
    const Location old = Location::of(candidates.before[0]->name);
    if (!old.built_in() && old.category() != "notebook")
      shifts[old.base_name()][old.line] = Location::of(candidates.after[0]->name).line - old.line;
  }
  return shifts;
}

/// Pairs the rows of one name that moved as far as the function above them, and removes them from
/// `candidates`.
void pair_by_shift(Candidates& candidates, const LineShifts& shifts,
                   std::vector<RowMatch>& matches) {
  if (candidates.before.size() + candidates.after.size() < 3) return;
  std::erase_if(candidates.before, [&](const Row* row) {
    const Location old = Location::of(row->name);
    const auto file = shifts.find(old.base_name());
    if (file == shifts.end() || file->second.upper_bound(old.line) == file->second.begin())
      return false;
    const int64_t line = old.line + std::prev(file->second.upper_bound(old.line))->second;
    const auto moved = std::ranges::find_if(
        candidates.after, [&](const Row* other) { return Location::of(other->name).line == line; });
    if (moved == candidates.after.end()) return false;
    matches.push_back({(*moved)->name, *row, **moved});
    candidates.after.erase(moved);
    return true;
  });
}

using SlicesByKind = std::map<std::string, std::vector<const Slice*>>;

SlicesByKind slices_by_kind(const Timeline& timeline, const std::vector<NameMapping>& mappings) {
  SlicesByKind kinds;
  std::vector<std::vector<const Slice*>*> by_label;
  for (const Label& label : timeline.labels) {
    const auto mapping = std::ranges::find_if(mappings, [&](const NameMapping& each) {
      return matches_pattern(label.name, each.left) || matches_pattern(label.name, each.right);
    });
    by_label.push_back(&kinds[mapping == mappings.end() ? label.name : '\0' + mapping->left]);
  }
  for (const Track& track : timeline.tracks) {
    if (track.asynchronous) continue;
    for (const Slice& slice : track.slices) by_label[slice.label]->push_back(&slice);
  }
  for (auto& [kind, slices] : kinds) std::ranges::stable_sort(slices, {}, &Slice::start);
  return kinds;
}

Alignment::TimedSlice timed_slice(const Timeline& timeline, const Slice* slice) {
  return {timeline.labels[slice->label].name, seconds(slice->end - slice->start)};
}

/// Sums by name the slices of `own` that have no partner in `other`. The longest sum comes first.
std::vector<Row> unpaired_rows(const Timeline& timeline, const SlicesByKind& own,
                               const SlicesByKind& other) {
  std::map<std::string, Row> by_name;
  for (const auto& [kind, slices] : own) {
    const size_t partners = other.contains(kind) ? other.at(kind).size() : 0;
    for (size_t i = partners; i < slices.size(); ++i) {
      const auto [name, length] = timed_slice(timeline, slices[i]);
      by_name.try_emplace(name, name).first->second +=
          {.calls = 1, .primitive_calls = 1, .self_seconds = length, .total_seconds = length};
    }
  }
  std::vector<Row> rows;
  for (const auto& [name, row] : by_name) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), &Row::total_seconds);
  return rows;
}

}  // namespace

std::vector<RowMatch> match_rows(const Profile& before, const Profile& after) {
  Candidates all;
  for (const Row& row : before.rows) all.before.push_back(&row);
  for (const Row& row : after.rows) all.after.push_back(&row);
  std::vector<RowMatch> matches;
  const std::map<std::string, Candidates> groups = split_by(all, loose_key);
  const LineShifts shifts = line_shifts(groups);
  const auto pair_up = [&](Candidates candidates) {
    pair_by_shift(candidates, shifts, matches);
    pair_by_line_order(candidates, matches);
  };
  for (const auto& [key, same_name] : groups) {
    Candidates unpaired;
    for (const auto& [folder, candidates] : split_by(same_name, parent_folder)) {
      if (!candidates.before.empty() && !candidates.after.empty()) {
        pair_up(candidates);
        continue;
      }
      std::ranges::copy(candidates.before, std::back_inserter(unpaired.before));
      std::ranges::copy(candidates.after, std::back_inserter(unpaired.after));
    }
    pair_up(unpaired);
  }
  for (RowMatch& match : matches) {
    if (!match.before && !before.partial) match.before = Row{match.name};
    if (!match.after && !after.partial) match.after = Row{match.name};
  }
  std::ranges::stable_sort(matches, std::greater(), [](const RowMatch& match) {
    return std::abs(match.before.value_or(Row()).self_seconds -
                    match.after.value_or(Row()).self_seconds);
  });
  return matches;
}

Alignment align(const Timeline& before, const Timeline& after,
                const std::vector<NameMapping>& mappings) {
  const SlicesByKind before_kinds = slices_by_kind(before, mappings);
  const SlicesByKind after_kinds = slices_by_kind(after, mappings);
  struct SlicePair {
    const Slice* before;
    const Slice* after;
  };
  std::vector<SlicePair> pairs;
  for (const auto& [kind, slices] : before_kinds) {
    if (!after_kinds.contains(kind)) continue;
    const std::vector<const Slice*>& partners = after_kinds.at(kind);
    for (size_t i = 0; i < std::min(slices.size(), partners.size()); ++i)
      pairs.push_back({slices[i], partners[i]});
  }
  std::ranges::stable_sort(pairs, {}, [](const SlicePair& pair) { return pair.before->start; });
  Alignment alignment{.unpaired_before = unpaired_rows(before, before_kinds, after_kinds),
                      .unpaired_after = unpaired_rows(after, after_kinds, before_kinds)};
  for (const SlicePair& pair : pairs)
    alignment.pairs.push_back({timed_slice(before, pair.before), timed_slice(after, pair.after)});
  return alignment;
}

}  // namespace muzero::profile
