#include "env/twenty_forty_eight.h"

#include <algorithm>
#include <utility>

#include "core/canvas.h"
#include "core/text.h"
#include "env/registry.h"
#include "env/symmetry.h"

namespace muzero {
namespace {

using Board = std::array<uint8_t, 16>;
constexpr int kTilePlanes = 16;

/// The `place`th cell of a line, counted from the edge that the action slides towards.
int cell_of(int action, int line, int place) {
  const int along = action % 2 == 0 ? place : 3 - place;
  return action < 2 ? 4 * along + line : 4 * line + along;
}

/// Slides and merges the tiles, and returns the points scored.
int slide(Board& board, int action) {
  int points = 0;
  for (int line = 0; line < 4; ++line) {
    int filled = 0;
    uint8_t mergeable = 0;  // the last tile placed, unless a merge made it
    for (int place = 0; place < 4; ++place) {
      const uint8_t power = std::exchange(board[cell_of(action, line, place)], 0);
      if (power == 0) continue;
      if (power == mergeable) {
        points += 1 << ++board[cell_of(action, line, filled - 1)];
        mergeable = 0;
      } else {
        board[cell_of(action, line, filled++)] = power;
        mergeable = power;
      }
    }
  }
  return points;
}

bool can_slide(const Board& board, int action) {
  // A search calls this for every move of every leaf, so the loop has no branch to mispredict.
  int moves = 0;
  for (int line = 0; line < 4; ++line) {
    for (int place = 1; place < 4; ++place) {
      const uint8_t tile = board[cell_of(action, line, place)];
      const uint8_t ahead = board[cell_of(action, line, place - 1)];
      moves |= static_cast<int>(tile != 0) &
               (static_cast<int>(ahead == 0) | static_cast<int>(ahead == tile));
    }
  }
  return moves != 0;
}

/// Tiles with more digits are drawn with smaller ones.
int digit_size(int power) {
  if (power < 10) return 4;
  return power < 14 ? 3 : 2;
}

}  // namespace

Spaces TwentyFortyEight::spaces() const {
  Spaces spaces{.observation = {{"observation", DataType::uint8, {4, 4, kTilePlanes}}},
                .actions = 4,
                .chance_outcomes = 32,
                .action_names = {"up", "down", "left", "right"}};
  for (int bits = 1; bits < 8; ++bits) {
    const GridSymmetry symmetry{bits, 4, 4};
    std::vector<int> actions(4);
    for (int action = 0; action < 4; ++action) {
      // A mirror reverses the moves along its axis, and a transposition swaps the two axes.
      const int reversed = bits >> (action < 2 ? 1 : 0) & 1;
      const int transposed = bits >> 1 & 2;
      actions[action] = action ^ reversed ^ transposed;
    }
    spaces.symmetries.push_back(
        {symmetry.permutation(kTilePlanes), actions, symmetry.permutation(2)});
  }
  return spaces;
}

void TwentyFortyEight::reset(uint64_t seed) {
  state_ = {{}, Random(seed, Stream::environment)};
  add_tile();
  add_tile();
}

bool TwentyFortyEight::reseed(uint64_t seed) {
  state_.random = Random(seed, Stream::environment);
  return true;
}

int TwentyFortyEight::add_tile() {
  int to_skip = state_.random.below(static_cast<int>(std::ranges::count(state_.powers, 0)));
  int cell = -1;
  while (to_skip >= 0) {
    ++cell;
    to_skip -= state_.powers[cell] == 0 ? 1 : 0;
  }
  const int four = state_.random.uniform() < 0.1 ? 1 : 0;
  state_.powers[cell] = 1 + four;
  return 2 * cell + four;
}

Outcome TwentyFortyEight::step(int action) {
  if (!can_slide(state_.powers, action)) return {};
  const int64_t empty = std::ranges::count(state_.powers, 0);
  const int points = slide(state_.powers, action);
  const int64_t merges = std::ranges::count(state_.powers, 0) - empty;
  Outcome outcome{
      .rewards = {static_cast<float>(counts_merges_ == CountsMerges::always ? merges : points), 0},
      .chance = add_tile()};
  outcome.terminated = std::ranges::none_of(
      std::array{0, 1, 2, 3}, [&](int next) { return can_slide(state_.powers, next); });
  return outcome;
}

void TwentyFortyEight::observe(std::span<uint8_t> frame) const {
  std::ranges::fill(frame, 0);
  for (int cell = 0; cell < 16; ++cell)
    frame[cell * kTilePlanes + std::min<int>(state_.powers[cell], kTilePlanes - 1)] = 1;
}

bool TwentyFortyEight::set_position(std::span<const uint8_t> frame) {
  for (size_t cell = 0; cell < state_.powers.size(); ++cell) {
    const std::span planes = frame.subspan(cell * kTilePlanes, kTilePlanes);
    state_.powers[cell] = static_cast<uint8_t>(std::ranges::max_element(planes) - planes.begin());
  }
  return true;
}

void TwentyFortyEight::mask(std::span<uint8_t> legal) const {
  for (int action = 0; action < 4; ++action)
    legal[action] = can_slide(state_.powers, action) ? 1 : 0;
}

std::unique_ptr<Game> TwentyFortyEight::clone() const {
  auto copy = std::make_unique<TwentyFortyEight>(*this);
  if (counts_merges_ == CountsMerges::in_copies) copy->counts_merges_ = CountsMerges::always;
  return copy;
}

std::string TwentyFortyEight::text() const {
  std::string text;
  for (int cell = 0; cell < 16; ++cell) {
    const int power = state_.powers[cell];
    text += power > 0 ? fmt::format("{:>7}", 1 << power) : "      .";
    if (cell % 4 == 3) text += '\n';
  }
  return text;
}

Picture TwentyFortyEight::picture() const {
  constexpr std::array<uint32_t, 12> kTileColours{0xd8dde3, 0xf3f5f8, 0xdcebfa, 0xb5d5f5,
                                                  0x8dbdf0, 0x9adbc8, 0x72cc9b, 0xc5dd72,
                                                  0xf2d65c, 0xf5b34d, 0xf58f4d, 0xf06c6c};
  Canvas canvas(262, 262, 0x9aa4b1);
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) {
      const int power = state_.powers[4 * row + column];
      const Canvas::Point corner{6 + 64.0 * column, 6 + 64.0 * row};
      canvas.box(corner, 58, 58, kTileColours[std::min(power, 11)]);
      if (power > 0)
        canvas.number({corner.x + 29, corner.y + 29}, 1 << power, digit_size(power), 0x1c2128);
    }
  }
  return canvas.picture();
}

namespace {

EnvironmentSource open_2048(const EnvSettings& settings) {
  return batched([clips = settings.clip_rewards](Purpose purpose) {
    using enum TwentyFortyEight::CountsMerges;
    if (!clips) return std::make_unique<TwentyFortyEight>(never);
    return std::make_unique<TwentyFortyEight>(purpose == Purpose::training ? always : in_copies);
  });
}

const bool k2048 = register_environment({"2048", open_2048, {"clip_rewards"}});

}  // namespace
}  // namespace muzero
