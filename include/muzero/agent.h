#pragma once

#include <filesystem>

#include "muzero/error.h"
#include "muzero/game.h"

namespace muzero {

/// The result of a search from one position. The vectors have an entry for each action.
struct Plan {
  int action = 0;
  std::vector<int> visits;
  std::vector<float> q;
  std::vector<float> policy;
  float root_value = 0;
  /// The chosen action, if actions are continuous or have factors, as Game::steer takes it. The
  /// entries above are then for the sampled actions.
  std::vector<float> vector = {};
};

/// Plays one episode with an agent, and holds that episode's recent frames and search tree. Only
/// one thread may use a session at a time.
class Session {
 public:
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Searches from the episode's next frame, laid out as Game::observe writes it. An empty `legal`
  /// allows every action, with a warning if training used masks. `simulations` defaults to the
  /// number used in training. With `seconds` it searches for that long on every core, unless it
  /// reaches `simulations` first.
  Plan plan(std::span<const uint8_t> frame, std::span<const uint8_t> legal = {},
            std::optional<int> simulations = std::nullopt,
            std::optional<double> seconds = std::nullopt);
  /// Searches from a game's present position, and leaves the game as it is. An agent that was
  /// trained on the real rules steps clones of it, and keeps the subtree for its next move.
  Plan plan(const Game& game, std::optional<int> simulations = std::nullopt,
            std::optional<double> seconds = std::nullopt);
  /// Calls plan() and returns only the action.
  int act(std::span<const uint8_t> frame, std::span<const uint8_t> legal = {}) {
    return plan(frame, legal).action;
  }
  int act(const Game& game, std::optional<double> seconds = std::nullopt) {
    return plan(game, std::nullopt, seconds).action;
  }
  /// Records the action that was really played, for an agent with network.action_history. Without a
  /// frame, the action replaces the session's own last choice. For a move that the session did not
  /// plan, such as the other player's, also pass the frame that the mover saw.
  void played(int action, std::span<const uint8_t> frame = {});
  /// Clears the history, to start a new episode.
  void reset();

 private:
  friend class Agent;
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A trained network that runs on the SIMD evaluator, without PyTorch. Copies share the weights.
class Agent {
 public:
  /// `path` is a run's folder or a weights file. `weights` is "latest", "best", or the step count
  /// of a snapshot that the run kept.
  static Agent load(const std::filesystem::path& path, const std::string& weights = "latest");

  const Spaces& spaces() const;
  /// Sessions may outlive the agent, and run on different threads.
  Session session() const;

 private:
  std::shared_ptr<const class LoadedAgent> loaded_;
  Agent() = default;
};

}  // namespace muzero
