#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "model/per_player.h"
#include "model/weights.h"

namespace muzero {

class ThreadPool;

/// A terminal node has the value 0. A horizon node, such as one at a time limit, keeps the
/// network's value, but the search goes no deeper.
enum class NodeKind : uint8_t { decision, chance, terminal, horizon };

/// The evaluator's outputs for each leaf, in memory that the caller owns.
struct Predictions {
  Predictions(int rows, int actions, int value_width = 1)
      : value_width(value_width),
        reward(static_cast<size_t>(rows) * value_width),
        discount(rows),
        turn(rows),
        value(reward.size()),
        logits(static_cast<size_t>(rows) * actions) {}

  size_t rows() const { return discount.size(); }
  std::span<float> rewards_of(size_t row) { return {&reward[row * value_width], value_width}; }
  std::span<float> values_of(size_t row) { return {&value[row * value_width], value_width}; }
  PlayerTransition transition(size_t row) const {
    PlayerTransition made{.discount = discount[row], .turn = turn[row]};
    std::copy_n(&reward[row * value_width], value_width, made.rewards.begin());
    return made;
  }
  /// Each player's value at a leaf, which is zero if the leaf is terminal.
  PerPlayer leaf_values(size_t row) const {
    PerPlayer values{};
    if (kind.empty() || kind[row] != NodeKind::terminal)
      std::copy_n(&value[row * value_width], value_width, values.begin());
    return values;
  }

  /// How many rewards and values a row has. See ModelSpec.
  size_t value_width;
  std::vector<float> reward;    // starting with the player who moved
  std::vector<float> discount;  // negative where the turn passes in a zero-sum game
  std::vector<int> turn;        // seats from the mover to the next one, with per-player values
  std::vector<float> value;     // starting with the player to move
  std::vector<float> logits;
  /// A model that uses the real rules may resize and fill these. If they are empty, every leaf is a
  /// decision node and every action is legal.
  std::vector<NodeKind> kind;
  std::vector<uint8_t> legal;
  /// Such a model may also mark each leaf that is one random outcome among several of its action.
  std::vector<uint8_t> varies;
};

/// Runs a model for one thread's searches. It keeps the latent states in numbered slots.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Puts row i of `inputs` in slot i, and fills value and logits.
  virtual void initial(int rows, const float* inputs, Predictions& out) = 0;
  /// Takes actions[i] from slot parents[i] to slot children[i].
  virtual void recurrent(std::span<const int> parents, std::span<const int> actions,
                         std::span<const int> children, Predictions& out) = 0;
  /// The same for actions that are vectors, which follow each other in `vectors`.
  virtual void recurrent_by_vectors(std::span<const int> /*parents*/,
                                    std::span<const float> /*vectors*/,
                                    std::span<const int> /*children*/, Predictions& /*out*/) {
    throw std::logic_error("this evaluator takes no action vectors");
  }
  /// A request to sample another outcome of an action whose outcome is random.
  struct Redraw {
    int parent, action;
    /// The slot for an outcome not seen before. A call of `recurrent` into that slot must follow.
    int spare_slot;
    std::span<const float> vector = {};  // the action, if it is one
    // The results.
    int slot = 0;
    PerPlayer rewards = {};
  };
  virtual void redraw(std::span<Redraw> /*requests*/) {
    throw std::logic_error("this evaluator's outcomes do not vary");
  }
  /// For each action at a slot, its reward for the mover if it is certain to end the game. The list
  /// is empty if the evaluator does not look for such actions.
  virtual std::vector<std::optional<float>> final_rewards(int /*slot*/,
                                                          std::span<const int> /*actions*/) {
    return {};
  }
  /// Makes room for that many slots, and keeps their states.
  virtual void grow(int /*slots*/) { throw std::logic_error("this evaluator cannot grow"); }
  /// A copy of one state, for comparing evaluators.
  virtual std::vector<float> latent(int slot) = 0;
};

/// One set of weights, prepared once for all the evaluators that share it.
class Model {
 public:
  virtual ~Model() = default;

  /// No evaluator may be running meanwhile.
  virtual void load(const Weights& weights) = 0;
  /// For calls of at most `rows` rows. It must not outlive the model. With a pool, it may spread a
  /// call's rows over the threads.
  std::unique_ptr<Evaluator> evaluator(int rows, int slots, ThreadPool* pool = nullptr) const {
    return make_evaluator(rows, slots, pool);
  }

 private:
  virtual std::unique_ptr<Evaluator> make_evaluator(int rows, int slots,
                                                    ThreadPool* pool) const = 0;
};

}  // namespace muzero
