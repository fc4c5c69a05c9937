#pragma once

#include <memory>
#include <span>
#include <stdexcept>

#include "model/weights.h"

namespace muzero {

/// A terminal node has the value 0. A horizon node, such as one at a time limit, keeps the
/// network's value, but the search goes no deeper.
enum class NodeKind : uint8_t { decision, chance, terminal, horizon };

/// The evaluator's outputs for each leaf, in memory that the caller owns.
struct Predictions {
  Predictions(int rows, int actions)
      : reward(rows), discount(rows), value(rows), logits(static_cast<size_t>(rows) * actions) {}

  std::vector<float> reward;    // as the player who moved sees it
  std::vector<float> discount;  // negative where the turn passes
  std::vector<float> value;     // for the player to move
  std::vector<float> logits;
  /// A model that knows the rules may size and fill these. Empty means decisions, all legal.
  std::vector<NodeKind> kind;
  std::vector<uint8_t> legal;
  /// It may also mark the leaves that are one draw among several outcomes of their action.
  std::vector<uint8_t> varies;
};

/// Runs a model for one thread's searches. Latent states stay inside, behind slot numbers.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Puts row i of `inputs` in slot i, and fills value and logits.
  virtual void initial(int rows, const float* inputs, Predictions& out) = 0;
  /// Takes actions[i] from slot parents[i] to slot children[i].
  virtual void recurrent(std::span<const int> parents, std::span<const int> actions,
                         std::span<const int> children, Predictions& out) = 0;
  /// The same for continuous actions, which follow each other in `vectors`.
  virtual void recurrent_by_vectors(std::span<const int> /*parents*/,
                                    std::span<const float> /*vectors*/,
                                    std::span<const int> /*children*/, Predictions& /*out*/) {
    throw std::logic_error("this evaluator takes no continuous actions");
  }
  struct Redrawn {
    /// 0 for an outcome that has no slot yet. The next `recurrent` from that parent gives it one.
    int slot = 0;
    float reward = 0;
  };
  /// Draws another outcome of an action whose outcome varies.
  virtual Redrawn redraw(int /*parent*/, int /*action*/) {
    throw std::logic_error("this evaluator's outcomes do not vary");
  }
  /// A copy of one state, for comparing evaluators.
  virtual std::vector<float> latent(int slot) = 0;
};

/// One set of weights, prepared once for all the evaluators that share it.
class Model {
 public:
  virtual ~Model() = default;

  /// No evaluator may be running meanwhile.
  virtual void load(const Weights& weights) = 0;
  /// For calls of at most `rows` rows. It must not outlive the model.
  virtual std::unique_ptr<Evaluator> evaluator(int rows, int slots) const = 0;
};

}  // namespace muzero
