#include "profile/compare.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.h"
#include "profile/names.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

using Sides = std::array<std::vector<const Row*>, 2>;

std::string without_addresses(std::string name) {
  for (size_t at = 0; (at = name.find("0x", at)) != std::string::npos; at += 2) {
    const size_t digits =
        std::min(name.find_first_not_of("0123456789abcdefABCDEF", at + 2), name.size()) - at - 2;
    if (digits >= 6) name.erase(at + 2, digits);
  }
  return name;
}

std::string loose_key(const Row& row) {
  const Location place = Location::of(row.name);
  return place.base_name() + '\0' + without_addresses(place.function);
}

/// The folder that holds the file, which tells one package's `utils.py` from another's.
std::string own_folder(const Row& row) {
  const Location place = Location::of(row.name);
  const size_t end = place.file.find_last_of("/\\");
  if (end == std::string::npos || end == 0 || place.category() == "notebook") return "";
  const size_t begin = place.file.find_last_of("/\\", end - 1) + 1;
  return place.file.substr(begin, end - begin);
}

template <class Key>
std::map<std::string, Sides> split_by(const Sides& sides, const Key& key) {
  std::map<std::string, Sides> groups;
  for (size_t side = 0; side < 2; ++side) {
    for (const Row* row : sides[side]) groups[key(*row)][side].push_back(row);
  }
  return groups;
}

void pair_namesakes(Sides sides, std::vector<RowMatch>& matches) {
  const auto line = [](const Row* row) { return Location::of(row->name).line; };
  for (std::vector<const Row*>& rows : sides) std::ranges::stable_sort(rows, {}, line);
  const auto& [before, after] = sides;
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

/// For each file, how far the functions with no namesake have moved, by their old line.
using Shifts = std::map<std::string, std::map<int64_t, int64_t>>;

Shifts shifts_in(const std::map<std::string, Sides>& groups) {
  Shifts shifts;
  for (const auto& [key, sides] : groups) {
    if (sides[0].size() != 1 || sides[1].size() != 1) continue;
    const Location old = Location::of(sides[0][0]->name);
    if (!old.built_in() && old.category() != "notebook")
      shifts[old.base_name()][old.line] = Location::of(sides[1][0]->name).line - old.line;
  }
  return shifts;
}

/// Takes out and pairs the namesakes that moved as far as the function above them.
void pair_by_shift(Sides& sides, const Shifts& shifts, std::vector<RowMatch>& matches) {
  if (sides[0].size() + sides[1].size() < 3) return;
  std::erase_if(sides[0], [&](const Row* row) {
    const Location old = Location::of(row->name);
    const auto file = shifts.find(old.base_name());
    if (file == shifts.end() || file->second.upper_bound(old.line) == file->second.begin())
      return false;
    const int64_t line = old.line + std::prev(file->second.upper_bound(old.line))->second;
    const auto moved = std::ranges::find_if(
        sides[1], [&](const Row* other) { return Location::of(other->name).line == line; });
    if (moved == sides[1].end()) return false;
    matches.push_back({(*moved)->name, *row, **moved});
    sides[1].erase(moved);
    return true;
  });
}

using Kinds = std::map<std::string, std::vector<const Slice*>>;

Kinds slices_by_kind(const Timeline& timeline,
                     const std::vector<std::pair<std::string, std::string>>& mappings) {
  Kinds kinds;
  std::vector<std::vector<const Slice*>*> by_label;
  for (const Label& label : timeline.labels) {
    const auto mapping = std::ranges::find_if(mappings, [&](const auto& pair) {
      return fits(label.name, pair.first) || fits(label.name, pair.second);
    });
    by_label.push_back(&kinds[mapping == mappings.end() ? label.name : '\0' + mapping->first]);
  }
  for (const Track& track : timeline.tracks) {
    if (track.asynchronous) continue;
    for (const Slice& slice : track.slices) by_label[slice.label]->push_back(&slice);
  }
  for (auto& [kind, slices] : kinds) std::ranges::stable_sort(slices, {}, &Slice::start);
  return kinds;
}

}  // namespace

std::vector<RowMatch> match_rows(const Profile& before, const Profile& after) {
  Sides all;
  for (const Row& row : before.rows) all[0].push_back(&row);
  for (const Row& row : after.rows) all[1].push_back(&row);
  std::vector<RowMatch> matches;
  const std::map<std::string, Sides> groups = split_by(all, loose_key);
  const Shifts shifts = shifts_in(groups);
  const auto settle = [&](Sides sides) {
    pair_by_shift(sides, shifts, matches);
    pair_namesakes(sides, matches);
  };
  for (const auto& [key, namesakes] : groups) {
    Sides unsettled;
    for (const auto& [folder, sides] : split_by(namesakes, own_folder)) {
      if (!sides[0].empty() && !sides[1].empty()) {
        settle(sides);
        continue;
      }
      for (size_t side = 0; side < 2; ++side)
        unsettled[side].insert(unsettled[side].end(), sides[side].begin(), sides[side].end());
    }
    settle(unsettled);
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
                const std::vector<std::pair<std::string, std::string>>& mappings) {
  const std::array timelines{&before, &after};
  std::array kinds{slices_by_kind(before, mappings), slices_by_kind(after, mappings)};
  const auto timed = [&](size_t side, const Slice* slice) {
    return Alignment::Timed{timelines[side]->labels[slice->label].name,
                            seconds(slice->end - slice->start)};
  };
  Alignment alignment;
  std::vector<std::pair<const Slice*, const Slice*>> pairs;
  for (size_t side = 0; side < 2; ++side) {
    std::map<std::string, Row> left_over;
    for (const auto& [kind, slices] : kinds[side]) {
      const std::vector<const Slice*>& others = kinds[1 - side][kind];
      for (size_t i = 0; i < slices.size(); ++i) {
        const auto [name, length] = timed(side, slices[i]);
        if (i >= others.size())
          left_over.try_emplace(name, name).first->second += {"", 1, 1, length, length};
        if (i < others.size() && side == 0) pairs.emplace_back(slices[i], others[i]);
      }
    }
    for (const auto& [name, row] : left_over) alignment.left_over[side].push_back(row);
    std::ranges::stable_sort(alignment.left_over[side], std::greater(), &Row::total_seconds);
  }
  std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return pair.first->start; });
  for (const auto& [first, second] : pairs)
    alignment.pairs.emplace_back(timed(0, first), timed(1, second));
  return alignment;
}

}  // namespace muzero::profile
