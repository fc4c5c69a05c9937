#pragma once

#include <filesystem>

#include "muzero/error.h"
#include "muzero/game.h"

namespace muzero {

/// What a search made of a position. The vectors have an entry for each action.
struct Plan {
  int action = 0;
  std::vector<int> visits;
  std::vector<float> q;
  std::vector<float> policy;
  float root_value = 0;
  /// A continuous action. The entries above are then for the sampled actions.
  std::vector<float> vector = {};
};

/// Holds one episode's recent frames. Each belongs to one thread at a time.
class Session {
 public:
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Takes the episode's next frame, as Game::observe writes it. An empty `legal` allows every
  /// action, with a warning if training had masks, and without `simulations` the search is as long
  /// as in training.
  Plan plan(std::span<const uint8_t> frame, std::span<const uint8_t> legal = {},
            std::optional<int> simulations = std::nullopt);
  int act(std::span<const uint8_t> frame, std::span<const uint8_t> legal = {}) {
    return plan(frame, legal).action;
  }
  /// Tells it what was really played, for an agent with network.action_history. Without a frame
  /// this takes the place of its own last choice. For a move that it was not asked about, such as
  /// the other player's, also give the frame that the mover saw.
  void played(int action, std::span<const uint8_t> frame = {});
  /// Forgets the episode.
  void reset();

 private:
  friend class Agent;
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Trained weights on the SIMD evaluator, with no need of PyTorch. Copies share them.
class Agent {
 public:
  /// `path` is a run's folder or a weights file, and `weights` is "latest" or "best".
  static Agent load(const std::filesystem::path& path, const std::string& weights = "latest");

  const Spaces& spaces() const;
  /// Sessions may outlive the agent, and run on different threads.
  Session session() const;

 private:
  std::shared_ptr<const class Policy> policy_;
  Agent() = default;
};

}  // namespace muzero
