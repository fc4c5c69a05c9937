#pragma once

#include <functional>

#include "core/random.h"
#include "muzero/error.h"
#include "muzero/game.h"

namespace muzero {

/// Where one game stands, in the caller's memory.
struct TimeStep {
  explicit TimeStep(const Spaces& spaces)
      : frame(spaces.frame_bytes()), legal(spaces.actions), control(spaces.low.size()) {}

  std::vector<uint8_t> frame;
  std::vector<uint8_t> legal;
  /// A continuous action, each number from −1 to 1, which the caller sets before a step.
  std::vector<float> control;
  int player = 0;
  Outcome outcome;
  /// After a reset: there is no position yet. The next step ignores its action and brings the
  /// first one, as vector environments that reset on the next step do.
  bool starting = false;
};

/// Leaves a game where it is, while the rest of its batch steps.
inline constexpr int kNoAction = -1;

/// A batch of games. Each actor owns one, so one batch steps while the others search.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual void reset(int game, uint64_t seed, TimeStep& step) = 0;
  virtual void step(std::span<const int> actions, std::span<TimeStep> steps) = 0;
  virtual std::optional<std::string> save(int game) const = 0;
  /// False if that was only part of the state, so that the game must start a new episode.
  virtual bool restore(int game, std::string_view state) = 0;
  /// Null where games cannot be copied.
  virtual std::unique_ptr<Game> clone(int game) const = 0;

  /// Comes before the first reset of a batch that people will look at.
  virtual void prepare_to_show() {}
  virtual std::string text(int /*game*/) const { return ""; }
  virtual Picture picture(int /*game*/) const { return {}; }
};

/// The environment cannot be opened again while it is open.
class SingleInstance : public InputError {
 public:
  using InputError::InputError;
};

/// Evaluation plays whole games for their true score, where training may end at a lost life.
enum class Purpose : uint8_t { training, evaluation };

/// An environment's description, and the means to make batches of it.
struct EnvironmentSource {
  Spaces spaces;
  std::function<std::unique_ptr<Environment>(int games, Purpose)> make;
  /// Batches waste nothing if their size is a multiple of this.
  int group = 1;
  /// Unless 0, more batches than this would only wait for each other.
  int most_batches = 0;
  /// Unless 0, a seed picks one of this many episodes, and evaluation takes them in order.
  int64_t puzzles = 0;
  /// Where an episode has a goal: the shortest way there, for an evaluation's seed.
  std::function<int(uint64_t seed)> fewest_moves = nullptr;
  /// Written by the user, and so tried out before it is relied on.
  bool users_own = false;
  /// It takes one seed for all its episodes, as vector environments do.
  bool seeded_once = false;
  /// What its adapter has noticed so far that the user should know.
  std::function<std::vector<std::string>()> remarks = nullptr;
};

using GameMaker = std::function<std::unique_ptr<Game>(Purpose)>;

/// Refuses spaces that the engine cannot train on.
void check_spaces(const Spaces& spaces);

/// Refuses bounds that stand for no bounds, and describes those that are merely hard to search.
std::string check_action_bounds(const Spaces& spaces);

EnvironmentSource batched(const GameMaker& make_game);

/// What is wrong with a position, or nothing. An ended episode needs no legal action.
std::string problem_with(const TimeStep& step, const Spaces& spaces);

/// The same source, but for an EnvironmentError at the first step that breaks its spaces.
EnvironmentSource guarded(EnvironmentSource source);

/// A control in the units of the spaces' bounds.
std::vector<float> within_bounds(std::span<const float> control, const Spaces& spaces);

/// It sets a continuous one in `step`.
int random_action(TimeStep& step, Random& random);
int random_legal_action(std::span<const uint8_t> legal, Random& random);

}  // namespace muzero
