#pragma once

#include <map>

#include "agent/variants.h"
#include "env/chance.h"

namespace muzero {

/// AlphaZero: each slot holds a copy of the game, and the network only judges positions.
///
/// Every step of a copy has luck of its own. From the first step that draws on it, a path is played
/// again each time that it is taken. Outcomes that look alike share a slot, and the rest get their
/// own.
class RulesEvaluator final : public WrappedEvaluator {
 public:
  RulesEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int rows, int slots);

  void plant(int slot, std::unique_ptr<Game> game, int player, const FrameHistory& history,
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
    SampledStep unplaced = {};  // by `redraw`, for the next `recurrent`
  };

  /// Fills the child's position, and returns the step's outcome.
  Outcome place(int parent, int action, int child);

  std::vector<Position> positions_;
  std::vector<Root> roots_;
  OutcomeHasher keys_;
  std::vector<FrameHistory> histories_;  // one for all, where the network sees a single frame
  std::vector<uint8_t> frame_;
  std::vector<float> inputs_;
  Predictions judged_;
};

}  // namespace muzero
