#pragma once

#include <map>

#include "agent/variants.h"
#include "env/chance.h"

namespace muzero {

/// AlphaZero: each slot holds a copy of the game, and the network only evaluates positions.
///
/// Every step of a copy gets fresh randomness. From the first step that uses it, a path is played
/// again each time that a simulation takes it. Outcomes that look the same to the agent share a
/// slot, and each other outcome gets its own.
class RulesEvaluator final : public WrappedEvaluator {
 public:
  RulesEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int rows, int slots);

  void set_root(int slot, std::unique_ptr<Game> game, int player, const FrameHistory& history,
                Random chance_random);
  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override;
  Redrawn redraw(int parent, int action) override;

 private:
  struct Position {
    std::unique_ptr<Game> game;
    int player = 0;
    int root = 0;
    bool varies = false;
    /// The slots of its actions' varying outcomes, by the action and the position's key.
    std::map<std::pair<int, uint64_t>, int> outcomes = {};
  };
  struct Root {
    Random chance_random;
    SampledStep pending_step = {};  // drawn by `redraw`; the next `recurrent` gives it a slot
  };

  /// Fills the child's position, and returns the step's outcome.
  Outcome step_into_slot(int parent, int action, int child);

  std::vector<Position> positions_;
  std::vector<Root> roots_;
  OutcomeHasher outcome_hasher_;
  std::vector<FrameHistory> histories_;  // by slot; just one if the network sees a single frame
  std::vector<uint8_t> frame_;
  std::vector<float> inputs_;
  Predictions network_outputs_;
};

}  // namespace muzero
