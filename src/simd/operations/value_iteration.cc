// Value iteration on a grid with costs, run to its fixed point. See kGridChoices for the channels.

#include <cmath>

#include "search/lanes.h"
#include "simd/operations.h"

namespace muzero {
namespace {

namespace hn = lanes::hn;

constexpr int kStop = 0;
/// Added to the input, so that an untrained layer walks some way before it would rather stop.
constexpr std::array<float, kGridChoices> kOffsets{1, -0.5F, -0.5F, -0.5F, -0.5F};

/// The square of a smooth ReLU. A wall must cost more than the longest way round it, and the square
/// lets small weights reach such ratios.
float cost_of(float x) {
  const float smooth = 0.5F * (x + std::sqrt(x * x + 1));
  return smooth * smooth;
}
float cost_slope(float x) { return 2 * cost_of(x) / std::sqrt(x * x + 1); }

/// Solves all the maps of one image at a time, with a map in each lane of a vector.
class GridPlanner {
 public:
  explicit GridPlanner(const Shape& shape)
      : cells_(shape.pixels()),
        maps_(shape.channels / kGridChoices),
        padded_maps_((maps_ + lanes::kCount - 1) / lanes::kCount * lanes::kCount),
        after_(cells_),
        offsets_(shape.size()),
        costs_(shape.size() + lanes::kCount),
        totals_(cells_ * padded_maps_) {
    const size_t width = shape.width;
    for (size_t cell = 0; cell < cells_; ++cell) {
      const size_t column = cell % width;
      after_[cell] = {cell, cell >= width ? cell - width : cell,
                      cell + width < cells_ ? cell + width : cell, column > 0 ? cell - 1 : cell,
                      column + 1 < width ? cell + 1 : cell};
      for (int choice = 0; choice < kGridChoices; ++choice)
        std::fill_n(&offsets_[place(cell, choice)], maps_, kOffsets[choice]);
    }
  }

  void forward(const float* in, float* out) {
    solve(in);
    for (size_t cell = 0; cell < cells_; ++cell) {
      const float* here = totals_of(cell);
      out = std::copy_n(here, maps_, out);
      for (int step = 1; step < kGridChoices; ++step) {
        const float* there = totals_of(after_[cell][step]);
        out = std::transform(there, there + maps_, here, out, std::minus());
      }
    }
  }

  // The totals are recomputed, which costs less than storing them.
  void backward(const float* in, const float* of_output, float* of_input) {
    solve(in);
    of_costs_.assign(offsets_.size(), 0);
    for (size_t map = 0; map < maps_; ++map) {
      of_totals_.assign(cells_, 0);
      for (size_t cell = 0; cell < cells_; ++cell) {
        of_totals_[cell] += of_output[place(cell, kStop) + map];
        for (int step = 1; step < kGridChoices; ++step) {
          of_totals_[after_[cell][step]] += of_output[place(cell, step) + map];
          of_totals_[cell] -= of_output[place(cell, step) + map];
        }
      }
      pass_gradients_along_paths(map);
    }
    for (size_t i = 0; i < offsets_.size(); ++i)
      of_input[i] += of_costs_[i] * cost_slope(in[i] + offsets_[i]);
  }

 private:
  size_t place(size_t cell, int choice) const { return (cell * kGridChoices + choice) * maps_; }
  float* totals_of(size_t cell) { return &totals_[cell * padded_maps_]; }

  /// Finds each cell's least total cost. The lanes past the last map stay at zero, since no cost
  /// that they read is negative.
  void solve(const float* in) {
    for (size_t i = 0; i < offsets_.size(); ++i) costs_[i] = cost_of(in[i] + offsets_[i]);
    for (size_t cell = 0; cell < cells_; ++cell)
      std::copy_n(&costs_[place(cell, kStop)], maps_, totals_of(cell));
    for (size_t first_map = 0; first_map < maps_; first_map += lanes::kCount) {
      bool backwards = false;
      while (sweep(first_map, backwards)) backwards = !backwards;
    }
  }

  /// Returns whether any total fell. Totals are updated in place, so the number of sweeps, which
  /// alternate in direction, grows with a path's turns and not with its length.
  bool sweep(size_t first_map, bool backwards) {
    auto fell = hn::MaskFalse(lanes::kTag);
    for (size_t i = 0; i < cells_; ++i) {
      const size_t cell = backwards ? cells_ - 1 - i : i;
      const auto by = [&](int step) {
        return lanes::load(&costs_[place(cell, step) + first_map]) +
               lanes::load(totals_of(after_[cell][step]) + first_map);
      };
      const lanes::Floats by_step = hn::Min(hn::Min(by(1), by(2)), hn::Min(by(3), by(4)));
      const lanes::Floats total = lanes::load(totals_of(cell) + first_map);
      fell = hn::Or(fell, by_step < total);
      lanes::store(hn::Min(by_step, total), totals_of(cell) + first_map);
    }
    return !hn::AllFalse(lanes::kTag, fell);
  }

  int best_choice(size_t cell, size_t map) {
    int best = kStop;
    float least = costs_[place(cell, kStop) + map];
    for (int step = 1; step < kGridChoices; ++step) {
      const float total = costs_[place(cell, step) + map] + totals_of(after_[cell][step])[map];
      best = total < least ? step : best;
      least = std::min(total, least);
    }
    return best;
  }

  /// The best paths form trees. A cell is processed after every cell whose path runs through it.
  void pass_gradients_along_paths(size_t map) {
    constexpr int kDone = -1;
    choices_.resize(cells_);
    waiting_for_.assign(cells_, 0);
    for (size_t cell = 0; cell < cells_; ++cell) {
      choices_[cell] = best_choice(cell, map);
      waiting_for_[after_[cell][choices_[cell]]] += choices_[cell] != kStop ? 1 : 0;
    }
    for (size_t start = 0; start < cells_; ++start) {
      for (size_t cell = start; waiting_for_[cell] == 0;) {
        waiting_for_[cell] = kDone;
        of_costs_[place(cell, choices_[cell]) + map] = of_totals_[cell];
        if (choices_[cell] == kStop) break;
        const size_t next = after_[cell][choices_[cell]];
        of_totals_[next] += of_totals_[cell];
        --waiting_for_[next];
        cell = next;
      }
    }
  }

  size_t cells_, maps_, padded_maps_;
  /// Where each choice leads from a cell. A step off the grid stays where it is.
  std::vector<std::array<size_t, kGridChoices>> after_;
  std::vector<float> offsets_, costs_, of_costs_;  // laid out as the input
  std::vector<float> totals_;                      // by cell and map
  std::vector<float> of_totals_;                   // these three are for one map, by cell
  std::vector<int> choices_, waiting_for_;
};

void value_iteration(const NodeRun& run, float* out) {
  GridPlanner planner(run.node.shape);
  for (size_t first = 0; first < run.size(); first += run.node.shape.size())
    planner.forward(run.input() + first, out + first);
}

void value_iteration_backward(const NodeRun& run, const NodeGradients& gradients) {
  GridPlanner planner(run.node.shape);
  for (size_t first = 0; first < run.size(); first += run.node.shape.size())
    planner.backward(run.input() + first, gradients.of_output + first,
                     gradients.of_inputs[0] + first);
}

const bool kValueIteration =
    register_operation(Op::value_iteration, {value_iteration, value_iteration_backward});

}  // namespace
}  // namespace muzero
