#include "autoconfig/observation_structure.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

namespace muzero {
namespace {

constexpr int kLeastBoardSide = 4, kLargestBoardSide = 25;
constexpr int kFewestEntities = 5, kMostEntities = 256;
/// A pass, a resignation or a return to the depot may follow the cells' actions.
constexpr int kMostOtherActions = 2;

/// One tensor's values, in each position of random play.
using Samples = std::vector<std::vector<float>>;

Samples samples_of(const Spaces& spaces, size_t tensor, const RandomPlay& play) {
  size_t offset = 0;
  for (size_t i = 0; i < tensor; ++i) offset += spaces.observation[i].bytes();
  const TensorSpec& spec = spaces.observation[tensor];
  Samples samples;
  for (const TimeStep& position : play.positions) {
    std::vector<float>& values = samples.emplace_back(spec.values());
    if (spec.type == DataType::uint8) {
      std::copy_n(&position.frame[offset], values.size(), values.begin());
    } else {
      std::memcpy(values.data(), &position.frame[offset], spec.bytes());
    }
  }
  return samples;
}

/// The cells of a board hold the same few pieces in every column. Features of entities do not.
bool holds_pieces(const Samples& samples, int columns) {
  constexpr size_t kMostPieces = 16;
  std::set<float> all;
  std::vector<std::set<float>> by_column(columns);
  for (const std::vector<float>& values : samples) {
    for (size_t i = 0; i < values.size() && all.size() <= kMostPieces; ++i) {
      all.insert(values[i]);
      by_column[i % columns].insert(values[i]);
    }
  }
  return all.size() <= kMostPieces &&
         std::ranges::all_of(by_column, [&](const std::set<float>& own) {
           return 3 * own.size() >= 2 * all.size();
         });
}

/// Whether some content, such as a stone, rules out a cell's actions in whichever cell it is. If
/// the actions were numbered in another way, no content would.
bool masks_follow_cells(const Samples& samples, const RandomPlay& play, Shape shape) {
  constexpr size_t kMostContents = 1000;
  struct Content {
    int count = 0;
    bool ever_legal = false;
    std::set<int> cells = {};
  };
  const int per_cell = static_cast<int>(play.positions[0].legal.size()) / shape.pixels();
  for (int channel = 0; channel < shape.channels; ++channel) {
    std::map<float, Content> contents;
    for (size_t i = 0; i < samples.size() && contents.size() < kMostContents; ++i) {
      const std::span<const uint8_t> legal = play.positions[i].legal;
      for (int cell = 0; cell < shape.pixels(); ++cell) {
        Content& content = contents[samples[i][cell * shape.channels + channel]];
        ++content.count;
        content.cells.insert(cell);
        content.ever_legal =
            content.ever_legal || std::ranges::max(legal.subspan(cell * per_cell, per_cell)) != 0;
      }
    }
    const auto rules_out = [&](const auto& entry) {
      const Content& content = entry.second;
      return !content.ever_legal && 3 * std::ssize(content.cells) >= shape.pixels() &&
             10.0 * content.count >= static_cast<double>(samples.size()) * shape.pixels();
    };
    if (std::ranges::any_of(contents, rules_out)) return true;
  }
  return false;
}

bool has_actions(const Samples& samples, const RandomPlay& play, const Spaces& spaces,
                 Shape shape) {
  if (spaces.action_vector_size() > 0 || spaces.actions < shape.pixels() ||
      spaces.actions % shape.pixels() > kMostOtherActions)
    return false;
  // Only a board's cells can be numbered in two ways, which its masks would show.
  const auto allows_all = [](const TimeStep& step) { return std::ranges::min(step.legal) != 0; };
  if (spaces.actions == shape.pixels() &&
      (shape.width == 1 || std::ranges::all_of(play.positions, allows_all)))
    return true;
  return masks_follow_cells(samples, play, shape);
}

std::optional<Grid> grid_of(const EnvironmentSource& source, size_t index, const RandomPlay& play) {
  const Spaces& spaces = source.spaces;
  const TensorSpec& tensor = spaces.observation[index];
  std::vector<int> axes = tensor.shape;
  const auto table = source.tables.find(tensor.name);
  const bool reshaped = table != source.tables.end() &&
                        std::cmp_equal(table->second[0] * table->second[1], tensor.values());
  if (reshaped) axes.assign(table->second.begin(), table->second.end());
  if (axes.size() != 2 && axes.size() != 3) return std::nullopt;

  const Samples samples = samples_of(spaces, index, play);
  const Shape board{axes[0], axes[1], axes.size() == 3 ? axes[2] : 1};
  const auto [shorter, longer] = std::minmax(board.height, board.width);
  const bool has_pieces = axes.size() == 3 || holds_pieces(samples, board.width);
  if (shorter >= kLeastBoardSide && longer <= kLargestBoardSide) {
    const bool acts_on_cells = has_actions(samples, play, spaces, board);
    if (acts_on_cells || (spaces.players > 1 && has_pieces))
      return Grid{tensor.name, board, false, acts_on_cells, reshaped};
  }
  const Shape rows{axes[0], 1, axes[1]};
  if (axes.size() == 2 && rows.height >= kFewestEntities && rows.height <= kMostEntities &&
      has_actions(samples, play, spaces, rows))
    return Grid{tensor.name, rows, true, true, true};
  return std::nullopt;
}

}  // namespace

std::optional<Grid> find_grid(const EnvironmentSource& source, const RandomPlay& play) {
  std::optional<Grid> found;
  for (size_t i = 0; i < source.spaces.observation.size() && !play.positions.empty(); ++i) {
    const std::optional<Grid> grid = grid_of(source, i, play);
    if (grid && (!found || (grid->has_actions && !found->has_actions))) found = grid;
  }
  return found;
}

std::optional<std::array<int, 2>> find_one_hot_counts(const EnvironmentSource& source,
                                                      const RandomPlay& play) {
  constexpr int kFewestColumns = 20;
  // Classes that have no order would change by a third of the columns, on average.
  constexpr double kMostChange = 0.12;
  if (source.spaces.observation.size() != 1 || source.tables.empty() ||
      !observes_only_bits(source.spaces, play))
    return std::nullopt;
  const auto [rows, columns] = source.tables.begin()->second;
  if (columns < kFewestColumns) return std::nullopt;
  const Samples samples = samples_of(source.spaces, 0, play);
  std::map<std::pair<size_t, int>, ptrdiff_t> latest;  // by episode and row
  double changes = 0, distance = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    for (int row = 0; row < rows; ++row) {
      const std::span values = std::span(samples[i]).subspan(row * columns, columns);
      if (std::ranges::count(values, 1.0F) != 1) return std::nullopt;
      const ptrdiff_t number = std::ranges::find(values, 1.0F) - values.begin();
      ptrdiff_t& before =
          latest.try_emplace({play.episodes_of_positions[i], row}, number).first->second;
      changes += number != before ? 1 : 0;
      distance += static_cast<double>(std::abs(number - before));
      before = number;
    }
  }
  if (distance >= kMostChange * columns * changes) return std::nullopt;
  return source.tables.begin()->second;
}

bool observes_only_bits(const Spaces& spaces, const RandomPlay& play) {
  const auto is_bit = [](float value) { return value == 0 || value == 1; };
  for (size_t i = 0; i < spaces.observation.size(); ++i) {
    for (const std::vector<float>& values : samples_of(spaces, i, play)) {
      if (spaces.observation[i].scale != 1 || !std::ranges::all_of(values, is_bit)) return false;
    }
  }
  return !play.positions.empty();
}

}  // namespace muzero
