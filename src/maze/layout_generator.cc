#include "maze/layout_generator.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace muzero::maze {
namespace {

/// For each bit mask of moves, a table that repeats those moves equally often. It has twelve
/// entries because 12 is divisible by 1, 2, 3 and 4.
constexpr auto kMovesByMask = [] {
  std::array<std::array<uint8_t, 12>, 16> choices{};
  for (unsigned mask = 1; mask < 16; ++mask) {
    for (unsigned filled = 0, move = 0; filled < 12; move = (move + 1) % 4) {
      if ((mask >> move & 1) != 0) choices[mask][filled++] = move;
    }
  }
  return choices;
}();

/// Picks uniformly among the moves in a bit mask.
int random_move(unsigned moves, Random& random) {
  return kMovesByMask[moves][(random.next() >> 32) * 12 >> 32];
}

}  // namespace

LayoutGenerator::LayoutGenerator(const GeneratorOptions& options)
    : options_(options),
      grid_(options.grid),
      cell_count_(grid_ * grid_),
      index_offsets_{-grid_, grid_, -1, 1},
      passages_(size_t{2} * cell_count_) {
  for (int cell = 0; cell < cell_count_; ++cell) {
    const int row = cell / grid_;
    const int column = cell % grid_;
    moves_in_grid_.push_back((row > 0 ? 1 << kUp : 0) | (row + 1 < grid_ ? 1 << kDown : 0) |
                             (column > 0 ? 1 << kLeft : 0) |
                             (column + 1 < grid_ ? 1 << kRight : 0));
  }
}

Walls LayoutGenerator::generate(Random& random) {
  const Generator generator = options_.generator;
  const bool starts_anywhere = generator == Generator::wilson || generator == Generator::kruskal ||
                               generator == Generator::recursive_division;
  const auto random_coordinate = [&] {
    return static_cast<int16_t>(random.below(starts_anywhere ? grid_ : grid_ - 1));
  };
  start_ = options_.start.value_or(Cell{random_coordinate(), random_coordinate()});
  fully_connected_ = generator != Generator::percolation;
  std::ranges::fill(passages_, 0);
  if (generator == Generator::wilson) run_wilson(random);
  if (generator == Generator::kruskal) run_kruskal(random);
  if (generator == Generator::recursive_division) run_recursive_division(random);
  if (!starts_anywhere && generator != Generator::percolation) run_dfs(random);
  if (generator == Generator::percolation || generator == Generator::dfs_percolation)
    run_percolation(random);
  return {grid_, passages_.data()};
}

void LayoutGenerator::open_passage(int cell, int move) {
  // A passage is stored at the upper or left of its two cells. The mask avoids a branch: it is all
  // ones for a move up or left, and zero otherwise.
  const int owner = cell + (index_offsets_[move] & ((move & 1) - 1));
  passages_[(move >> 1) * cell_count_ + owner] = 1;
}

// Randomised depth-first search. Taking cells off the stack at random gives maze-dataset's "prim".
void LayoutGenerator::run_dfs(Random& random) {
  const bool shuffles = options_.randomized_stack || options_.generator == Generator::prim;
  const int max_visited = std::min(options_.accessible_cells, cell_count_);
  // A spare row at either end lets every cell look at four neighbours.
  progress_.assign(cell_count_ + 2 * grid_, 1);
  uint8_t* unvisited = progress_.data() + grid_;
  stack_.resize(cell_count_ + 2);
  stack_[0] = start_.row * grid_ + start_.column;
  unvisited[stack_[0]] = 0;
  int visited = 1;
  for (int64_t size = 1, depth = 1; size > 0 && visited < max_visited;) {
    if (shuffles) std::swap(stack_[random.below(static_cast<int>(size))], stack_[size - 1]);
    const int cell = stack_[--size];
    const unsigned moves =
        moves_in_grid_[cell] & (unvisited[cell - grid_] | unvisited[cell + grid_] << 1 |
                                unvisited[cell - 1] << 2 | unvisited[cell + 1] << 3);
    if (moves == 0 || 2 * depth > options_.max_tree_depth) {
      --depth;
      continue;
    }
    // With forks, a cell that has more than one unvisited neighbour stays on the stack.
    size += static_cast<int>(options_.do_forks) & static_cast<int>((moves & (moves - 1)) != 0);
    const int move = random_move(moves, random);
    open_passage(cell, move);
    const int next = cell + index_offsets_[move];
    stack_[size++] = next;
    unvisited[next] = 0;
    ++visited;
    ++depth;
  }
  fully_connected_ = visited == cell_count_;
}

// Wilson's algorithm: loop-erased random walks. Each cell's mark is the last move that left it,
// which erases the loops, or kInTree.
void LayoutGenerator::run_wilson(Random& random) {
  constexpr uint8_t kInTree = 4;
  progress_.assign(cell_count_, 0);
  progress_[start_.row * grid_ + start_.column] = kInTree;
  for (int first = 0; first < cell_count_; ++first) {
    for (int cell = first; progress_[cell] != kInTree; cell += index_offsets_[progress_[cell]])
      progress_[cell] = random_move(moves_in_grid_[cell], random);
    for (int cell = first; progress_[cell] != kInTree;) {
      const int move = std::exchange(progress_[cell], kInTree);
      open_passage(cell, move);
      cell += index_offsets_[move];
    }
  }
}

// Kruskal's algorithm: open edges in random order unless union-find says that they close a cycle.
void LayoutGenerator::run_kruskal(Random& random) {
  std::vector<int> edges;
  for (int edge = 0; edge < 2 * cell_count_; ++edge) {
    if ((moves_in_grid_[edge % cell_count_] & (edge < cell_count_ ? 1 << kDown : 1 << kRight)) != 0)
      edges.push_back(edge);
  }
  std::vector<int>& parents = stack_;
  parents.resize(cell_count_);
  std::iota(parents.begin(), parents.end(), 0);
  const auto find_root = [&](int cell) {
    while (parents[cell] != cell) {
      parents[cell] = parents[parents[cell]];  // path halving
      cell = parents[cell];
    }
    return cell;
  };
  for (; !edges.empty(); edges.pop_back()) {
    std::swap(edges[random.below(static_cast<int>(edges.size()))], edges.back());
    const int cell = edges.back() % cell_count_;
    const int first = find_root(cell);
    const int second = find_root(cell + (edges.back() < cell_count_ ? grid_ : 1));
    parents[first] = second;
    passages_[edges.back()] = first != second ? 1 : 0;
  }
}

// Recursive division: split each room across its longer side, with one door, down to corridors.
void LayoutGenerator::run_recursive_division(Random& random) {
  struct Room {
    int corner, height, width;
  };
  for (std::vector<Room> rooms{{0, grid_, grid_}}; !rooms.empty();) {
    const auto [corner, height, width] = rooms.back();
    rooms.pop_back();
    if (height == 1 || width == 1) {
      const int move = height == 1 ? kRight : kDown;
      for (int i = 0; i + 1 < height * width; ++i)
        open_passage(corner + i * index_offsets_[move], move);
    } else if (width > height) {
      const int left = 1 + random.below(width - 1);
      open_passage(corner + random.below(height) * grid_ + left, kLeft);
      rooms.insert(rooms.end(), {{corner, height, left}, {corner + left, height, width - left}});
    } else {
      const int upper = 1 + random.below(height - 1);
      open_passage(corner + upper * grid_ + random.below(width), kUp);
      rooms.insert(rooms.end(),
                   {{corner, upper, width}, {corner + upper * grid_, height - upper, width}});
    }
  }
}

// Opens each passage inside the grid with probability p, and keeps those that are already open.
void LayoutGenerator::run_percolation(Random& random) {
  for (int cell = 0; cell < cell_count_; ++cell) {
    for (const int move : {kDown, kRight})
      passages_[move / 2 * cell_count_ + cell] |=
          moves_in_grid_[cell] >> move & static_cast<int>(random.uniform() < options_.p);
  }
}

}  // namespace muzero::maze
