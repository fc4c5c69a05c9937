#pragma once

#include <bit>

#include "core/canvas.h"
#include "env/plain_game.h"
#include "env/symmetry.h"

namespace muzero {

/// A bitboard for each player. The bits go column by column from the bottom, with one spare bit on
/// top of each column so that no line wraps round.
using Bitboards = std::array<uint64_t, 2>;

/// Two players race to get `kWinLength` stones in a row. With gravity an action is a column, and
/// without it a cell, counted row by row from the top. The frame has three planes: the mover's
/// stones, the other's, and the cells that a stone could take now.
template <int kRows, int kColumns, int kWinLength, bool kGravity>
class LineGame final
    : public PlainGame<LineGame<kRows, kColumns, kWinLength, kGravity>, Bitboards> {
 public:
  Spaces spaces() const override {
    Spaces spaces{{{"observation", DataType::uint8, {kRows, kColumns, 3}}}, kActions, 2};
    for (int bits = 1; bits < symmetry_count(); ++bits) {
      const GridSymmetry symmetry{bits, kRows, kColumns};
      std::vector<int> actions = symmetry.permutation(1);
      actions.resize(kActions);
      spaces.symmetries.push_back({symmetry.permutation(3), actions});
    }
    for (int action = 0; action < kActions; ++action)
      spaces.action_names.push_back(action_name(action));
    return spaces;
  }
  void reset(uint64_t /*seed*/) override { this->state_ = {}; }
  int player() const override { return std::popcount(occupied()) % 2; }

  Outcome step(int action) override {
    const int mover = player();
    uint64_t& stones = this->state_[mover];
    // Adding a column's lowest bit carries up to its first free cell.
    stones |= kGravity ? (occupied() + cell_bit(kRows - 1, action)) & ~occupied()
                       : cell_bit(action / kColumns, action % kColumns);
    Outcome outcome{.terminated = std::popcount(occupied()) == kRows * kColumns};
    if (has_line(stones)) {
      outcome.terminated = true;
      outcome.rewards[mover] = 1;
      outcome.rewards[1 - mover] = -1;
    }
    return outcome;
  }

  void observe(std::span<uint8_t> frame) const override {
    const int mover = player();
    size_t at = 0;
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) {
        for (const int side : {mover, 1 - mover}) {
          frame[at++] = (this->state_[side] & cell_bit(row, column)) != 0 ? 1 : 0;
        }
        const bool supported =
            !kGravity || row == kRows - 1 || (occupied() & cell_bit(row + 1, column)) != 0;
        frame[at++] = supported && (occupied() & cell_bit(row, column)) == 0 ? 1 : 0;
      }
    }
  }

  bool set_position(std::span<const uint8_t> frame) override {
    Bitboards seen{};
    for (int i = 0; i < kRows * kColumns; ++i) {
      for (const int side : {0, 1})
        seen[side] |= frame[3 * i + side] != 0 ? cell_bit(i / kColumns, i % kColumns) : 0;
    }
    this->state_ = std::popcount(seen[0] | seen[1]) % 2 == 0 ? seen : Bitboards{seen[1], seen[0]};
    return true;
  }

  void mask(std::span<uint8_t> legal) const override {
    for (int action = 0; action < kActions; ++action) {
      legal[action] = (occupied() & cell_bit(action / kColumns, action % kColumns)) == 0 ? 1 : 0;
    }
  }

  std::string text() const override {
    std::string text;
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) {
        const std::array<std::string, 3> marks{
            "X", "O", kGravity ? "." : action_name(row * kColumns + column)};
        text += " " + marks[owner(row, column)];
      }
      text += '\n';
    }
    for (int column = 0; kGravity && column < kColumns; ++column) text += " " + action_name(column);
    return text;
  }

  Picture picture() const override {
    constexpr int kSide = 240 / kRows;
    constexpr std::array<uint32_t, 3> kColours{0xe5484d, 0xf2c94c, 0xf3f5f8};
    Canvas canvas(kColumns * kSide, kRows * kSide, 0x1f4e96);
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column)
        canvas.disc({kSide * (column + 0.5), kSide * (row + 0.5)}, 0.4 * kSide,
                    kColours[owner(row, column)]);
    }
    return canvas.picture();
  }

 private:
  static constexpr int kActions = kGravity ? kColumns : kRows * kColumns;
  static constexpr int kNobody = 2;

  /// The count includes the identity. Gravity allows only the left-right mirror.
  static constexpr int symmetry_count() {
    if (kGravity) return 2;
    return kRows == kColumns ? 8 : 4;
  }
  static constexpr uint64_t cell_bit(int row, int column) {
    return uint64_t{1} << (column * (kRows + 1) + kRows - 1 - row);
  }
  static bool has_line(uint64_t stones) {
    for (const int direction : {1, kRows, kRows + 1, kRows + 2}) {
      uint64_t starts = stones;
      for (int i = 1; i < kWinLength; ++i) starts &= stones >> (i * direction);
      if (starts != 0) return true;
    }
    return false;
  }
  static std::string action_name(int action) { return std::to_string(action + 1); }
  /// The player whose stone is on a cell, or kNobody.
  int owner(int row, int column) const {
    if ((this->state_[0] & cell_bit(row, column)) != 0) return 0;
    if ((this->state_[1] & cell_bit(row, column)) != 0) return 1;
    return kNobody;
  }
  uint64_t occupied() const { return this->state_[0] | this->state_[1]; }
};

using TicTacToe = LineGame<3, 3, 3, false>;
using ConnectFour = LineGame<6, 7, 4, true>;

}  // namespace muzero
