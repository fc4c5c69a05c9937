#pragma once

#include <functional>

#include "muzero/game.h"

namespace muzero {

/// The extra interface of a Game that wraps a Python environment.
class GameAdapter {
 public:
  virtual ~GameAdapter() = default;

  virtual bool last_step_used_randomness() const = 0;
  /// Whether the game resamples its hidden state itself, which no adapter can do for it.
  virtual bool has_own_reseed() const = 0;
  /// Text that is the same for two games in the same position, however they got there.
  virtual std::string position() const = 0;
  /// The action's name, in a game where it depends on the position. Otherwise it is empty.
  virtual std::string action_name(int /*action*/) const { return ""; }
  /// Runs work that makes many calls on such games. Each call needs Python's lock, and passing that
  /// between threads takes longer than most steps do, so it is held throughout.
  virtual void while_locked(const std::function<void()>& work) const = 0;
};

inline const GameAdapter* adapter_of(const Game& game) {
  return dynamic_cast<const GameAdapter*>(&game);
}

/// Runs work that steps many games of the same kind as `game`.
template <class Work>
void step_together(const Game& game, const Work& work) {
  if (const GameAdapter* adapter = adapter_of(game)) {
    adapter->while_locked(std::cref(work));
  } else {
    work();
  }
}

}  // namespace muzero
