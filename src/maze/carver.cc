#include "maze/carver.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace muzero::maze {
namespace {

/// For each set of moves, twelve entries in which its members come equally often.
constexpr auto kChoices = [] {
  std::array<std::array<uint8_t, 12>, 16> choices{};
  for (unsigned set = 1; set < 16; ++set) {
    for (unsigned filled = 0, move = 0; filled < 12; move = (move + 1) % 4) {
      if ((set >> move & 1) != 0) choices[set][filled++] = move;
    }
  }
  return choices;
}();

int one_of(unsigned moves, Random& random) {
  return kChoices[moves][(random.next() >> 32) * 12 >> 32];
}

}  // namespace

Carver::Carver(const Carving& carving)
    : carving_(carving),
      grid_(carving.grid),
      cells_(grid_ * grid_),
      steps_{-grid_, grid_, -1, 1},
      passages_(size_t{2} * cells_) {
  for (int cell = 0; cell < cells_; ++cell) {
    const int row = cell / grid_;
    const int column = cell % grid_;
    inside_.push_back((row > 0 ? 1 : 0) | (row + 1 < grid_ ? 2 : 0) | (column > 0 ? 4 : 0) |
                      (column + 1 < grid_ ? 8 : 0));
  }
}

Walls Carver::carve(Random& random) {
  const Generator generator = carving_.generator;
  const bool anywhere = generator == Generator::wilson || generator == Generator::kruskal ||
                        generator == Generator::recursive_division;
  const auto place = [&] {
    return static_cast<int16_t>(random.below(anywhere ? grid_ : grid_ - 1));
  };
  start_ = carving_.start.value_or(Cell{place(), place()});
  spans_grid_ = generator != Generator::percolation;
  std::ranges::fill(passages_, 0);
  if (generator == Generator::wilson) erase_loops(random);
  if (generator == Generator::kruskal) join_sets(random);
  if (generator == Generator::recursive_division) divide(random);
  if (!anywhere && generator != Generator::percolation) backtrack(random);
  if (generator == Generator::percolation || generator == Generator::dfs_percolation)
    percolate(random);
  return {grid_, passages_.data()};
}

void Carver::open(int cell, int move) {
  passages_[(move >> 1) * cells_ + cell + (steps_[move] & ((move & 1) - 1))] = 1;
}

void Carver::backtrack(Random& random) {
  const bool shuffles = carving_.randomized_stack || carving_.generator == Generator::prim;
  const int wanted = std::min(carving_.accessible_cells, cells_);
  // A spare row at either end lets every cell look at four neighbours.
  marks_.assign(cells_ + 2 * grid_, 1);
  uint8_t* fresh = marks_.data() + grid_;
  stack_.resize(cells_ + 2);
  stack_[0] = start_.row * grid_ + start_.column;
  fresh[stack_[0]] = 0;
  int visited = 1;
  for (int64_t size = 1, depth = 1; size > 0 && visited < wanted;) {
    if (shuffles) std::swap(stack_[random.below(static_cast<int>(size))], stack_[size - 1]);
    const int cell = stack_[--size];
    const unsigned moves = inside_[cell] & (fresh[cell - grid_] | fresh[cell + grid_] << 1 |
                                            fresh[cell - 1] << 2 | fresh[cell + 1] << 3);
    if (moves == 0 || 2 * depth > carving_.max_tree_depth) {
      --depth;
      continue;
    }
    size += static_cast<int>(carving_.do_forks) & static_cast<int>((moves & (moves - 1)) != 0);
    const int move = one_of(moves, random);
    open(cell, move);
    fresh[stack_[size++] = cell + steps_[move]] = 0;
    ++visited;
    ++depth;
  }
  spans_grid_ = visited == cells_;
}

// Wilson's algorithm. Remembering only the last way out of each cell erases a walk's loops.
void Carver::erase_loops(Random& random) {
  constexpr uint8_t kInTree = 4;
  marks_.assign(cells_, 0);
  marks_[start_.row * grid_ + start_.column] = kInTree;
  for (int first = 0; first < cells_; ++first) {
    for (int cell = first; marks_[cell] != kInTree; cell += steps_[marks_[cell]])
      marks_[cell] = one_of(inside_[cell], random);
    for (int cell = first; marks_[cell] != kInTree;) {
      const int move = std::exchange(marks_[cell], kInTree);
      open(cell, move);
      cell += steps_[move];
    }
  }
}

void Carver::join_sets(Random& random) {
  std::vector<int> edges;
  for (int edge = 0; edge < 2 * cells_; ++edge) {
    if ((inside_[edge % cells_] & (edge < cells_ ? 2 : 8)) != 0) edges.push_back(edge);
  }
  std::vector<int>& leaders = stack_;
  leaders.resize(cells_);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](int cell) {
    while (leaders[cell] != cell) cell = leaders[cell] = leaders[leaders[cell]];
    return cell;
  };
  for (; !edges.empty(); edges.pop_back()) {
    std::swap(edges[random.below(static_cast<int>(edges.size()))], edges.back());
    const int cell = edges.back() % cells_;
    const int first = leader(cell);
    const int second = leader(cell + (edges.back() < cells_ ? grid_ : 1));
    leaders[first] = second;
    passages_[edges.back()] = first != second ? 1 : 0;
  }
}

// A room is split across its longer side, with one door, until it is a corridor.
void Carver::divide(Random& random) {
  struct Room {
    int corner, height, width;
  };
  for (std::vector<Room> rooms{{0, grid_, grid_}}; !rooms.empty();) {
    const auto [corner, height, width] = rooms.back();
    rooms.pop_back();
    if (height == 1 || width == 1) {
      const int move = height == 1 ? 3 : 1;
      for (int i = 0; i + 1 < height * width; ++i) open(corner + i * steps_[move], move);
    } else if (width > height) {
      const int left = 1 + random.below(width - 1);
      open(corner + random.below(height) * grid_ + left, 2);
      rooms.insert(rooms.end(), {{corner, height, left}, {corner + left, height, width - left}});
    } else {
      const int upper = 1 + random.below(height - 1);
      open(corner + upper * grid_ + random.below(width), 0);
      rooms.insert(rooms.end(),
                   {{corner, upper, width}, {corner + upper * grid_, height - upper, width}});
    }
  }
}

void Carver::percolate(Random& random) {
  for (int cell = 0; cell < cells_; ++cell) {
    for (const int move : {1, 3})
      passages_[move / 2 * cells_ + cell] |=
          inside_[cell] >> move & static_cast<int>(random.uniform() < carving_.p);
  }
}

}  // namespace muzero::maze
