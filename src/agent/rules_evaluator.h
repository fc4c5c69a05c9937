#pragma once

#include <map>

#include "agent/variants.h"
#include "core/thread_pool.h"
#include "env/chance.h"

namespace muzero {

/// AlphaZero: each slot holds a copy of the game, and the network only evaluates positions.
///
/// Every step of a copy is reseeded. Once a path has met a random step, each simulation that takes
/// the path samples its steps again. Outcomes that look the same to the agent share a slot, and
/// each other outcome gets its own.
///
/// The nth sample of every action of a position has the same seed. These common random numbers
/// reduce the variance of the differences between actions.
class RulesEvaluator final : public WrappedEvaluator {
 public:
  /// A pool is given for a long search. Native games are then stepped on its threads, and
  /// `looks_like` can be used.
  RulesEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int rows, int slots,
                 ThreadPool* pool);

  void set_root(int slot, std::unique_ptr<Game> game, int player, const FrameHistory& history,
                std::span<const uint8_t> legal, Random chance_random);
  /// Whether the agent would see this history and mask at a slot's position.
  bool looks_like(int slot, const FrameHistory& history, std::span<const uint8_t> legal,
                  int player) const;
  /// The transposition key of the position after an action, or nothing if the step is random or
  /// ends the episode. The game's observation must be its whole state.
  std::optional<uint64_t> key_after(int slot, int action);
  /// Null if the slot is still empty.
  const Game* game_in(int slot) const { return positions_[slot].step.game.get(); }
  /// Gives a slot another game in the same position, and keeps the subtree below it.
  void replace_game(int slot, std::unique_ptr<Game> game);

  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override;
  /// The vectors are as a TimeStep holds them, and not encoded.
  void recurrent_by_vectors(std::span<const int> parents, std::span<const float> vectors,
                            std::span<const int> children, Predictions& out) override;
  void redraw(std::span<Redraw> requests) override;
  std::vector<std::optional<float>> final_rewards(int slot, std::span<const int> actions) override;
  void grow(int slots) override;

 private:
  struct Action {
    int number;
    std::span<const float> vector;

    uint64_t key() const { return vector.empty() ? number : extend_hash(0, bytes_of(vector)); }
  };
  /// The outcomes sampled so far for one stochastic action.
  struct Draws {
    uint64_t count = 0;
    std::map<uint64_t, int> slots = {};  // by the outcome's hash
  };
  struct Position {
    SampledStep step;  // the one that led here
    int player = 0;
    uint64_t seed = 0;  // for the first sample of each of its actions
    uint64_t hash = 0;  // of what the agent sees; 0 where that was not needed
    /// `redraw` has stepped it, and `recurrent` has yet to evaluate it.
    bool awaits_evaluation = false;
    std::map<uint64_t, Draws> draws = {};  // by the action's key
  };
  /// One row of a batch: an action from the parent's slot, whose result goes in the child's.
  struct Leaf {
    int parent, child;
    Action action;
  };

  void evaluate_leaves(Predictions& out);
  void step_leaves(Predictions& out);
  void step_leaf(size_t row, Predictions& out);
  void write_input(size_t row, float* input);
  void step(Position& position, uint64_t seed, const Action& action) const;
  PerPlayer rewards_for(int mover, const Outcome& outcome) const;
  std::span<uint8_t> frame_of(size_t row);

  ThreadPool* pool_;
  std::vector<Position> positions_;
  std::vector<Leaf> leaves_;
  OutcomeHasher outcome_hasher_;
  std::vector<FrameHistory> histories_;  // by slot; just one if the network sees a single frame
  std::vector<uint8_t> frames_;          // by row
  std::vector<float> inputs_;
  Predictions network_outputs_;
};

}  // namespace muzero
