#pragma once

#include <functional>
#include <map>

#include "core/random.h"
#include "muzero/error.h"
#include "muzero/game.h"

namespace muzero {

/// One game's latest observation, action mask and outcome. The caller owns it, and the environment
/// writes into it.
struct TimeStep {
  explicit TimeStep(const Spaces& spaces)
      : frame(spaces.frame_bytes()),
        legal(spaces.actions),
        action_vector(spaces.action_vector_size()),
        factors(spaces.factors) {}

  std::vector<uint8_t> frame;
  std::vector<uint8_t> legal;
  /// An action's continuous components, normalised to [−1, 1], and then the option that it picks of
  /// each factor. The caller sets it before a step.
  std::vector<float> action_vector;
  std::vector<int> factors;  // as in Spaces
  int player = 0;
  Outcome outcome;
  /// Set by a reset that gave no observation yet. The next step ignores its action and returns the
  /// first observation, as in vector environments that reset on the next step.
  bool starting = false;
};

/// The action that leaves a game unchanged while the rest of its batch steps.
inline constexpr int kNoAction = -1;

/// A batch of games. Each actor owns one, so one batch steps while the others search.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual void reset(int game, uint64_t seed, TimeStep& step) = 0;
  virtual void step(std::span<const int> actions, std::span<TimeStep> steps) = 0;
  virtual std::optional<std::string> save(int game) const = 0;
  /// Returns false if the saved state was incomplete, so that the game must start a new episode.
  virtual bool restore(int game, std::string_view state) = 0;
  /// Returns null if games cannot be copied.
  virtual std::unique_ptr<Game> clone(int game) const = 0;

  /// Called before the first reset of a batch that will be rendered.
  virtual void prepare_to_show() {}
  virtual std::string text(int /*game*/) const { return ""; }
  virtual Picture picture(int /*game*/) const { return {}; }
  virtual std::string action_name(int /*game*/, int /*action*/) const { return ""; }
};

/// Thrown on opening a second instance of an environment that allows only one at a time.
class SingleInstance : public InputError {
 public:
  using InputError::InputError;
};

/// Thrown by a game's `restore` for a state that another version of its simulator saved. The game
/// then starts a new episode.
struct ForeignState : std::exception {};

/// What a batch is for. Evaluation plays whole games for their true score, whereas a training
/// episode may end at a lost life.
enum class Purpose : uint8_t { training, evaluation };

/// An environment's description, and a factory for batches of it.
struct EnvironmentSource {
  Spaces spaces;
  std::function<std::unique_ptr<Environment>(int games, Purpose)> make;
  /// A batch's size should be a multiple of this, since the games come in groups of this many.
  int group = 1;
  /// The most batches that can step at the same time, or 0 for no limit.
  int max_batches = 0;
  /// The size of a fixed set of episodes, such as a maze dataset, or 0 if there is none. A seed
  /// picks one of them, and evaluation takes them in order.
  int64_t fixed_episode_count = 0;
  /// If episodes have a goal, this gives the length of the shortest path for an evaluation seed.
  std::function<int(uint64_t seed)> shortest_path_length = nullptr;
  /// Whether the user wrote the environment, in which case it is checked before it is relied on.
  bool user_defined = false;
  /// Whether it takes one seed for all its episodes, as vector environments do.
  bool seeded_once = false;
  /// Whether the environment could move to worker processes without changing what the user's
  /// program sees, judging by its steps so far. Null means no.
  std::function<bool()> suits_workers = nullptr;
  /// Returns the warnings for the user that the environment's adapter has collected so far.
  std::function<std::vector<std::string>()> adapter_warnings = nullptr;
  /// Whether it has get_state() and set_state(), which shows that its author means it to be
  /// searched.
  bool offers_state = false;
  /// Says why the adapter's copies of a game cannot be trusted, or returns an empty string.
  std::function<std::string()> copy_problem = [] { return std::string(); };
  /// Whether the observation hides part of the state, if the adapter can tell by looking inside.
  std::function<std::optional<bool>()> hides_state = nullptr;
  /// Whether the game declares that every player observes the whole state.
  bool perfect_information = false;
  /// Whether the rewards are zero-sum, if the game declares that.
  std::optional<bool> zero_sum = std::nullopt;
  /// The rows and columns of each observation tensor that holds a flattened table, by the tensor's
  /// name. Other values may follow the table in the tensor.
  std::map<std::string, std::array<int, 2>> tables = {};
  /// False if there is no environment to play, and the source only describes logged episodes.
  bool has_games = true;
};

using GameFactory = std::function<std::unique_ptr<Game>(Purpose)>;

/// Throws an InputError for spaces that the engine cannot train on.
void check_spaces(const Spaces& spaces);

/// Throws if a continuous action's bounds are so wide that they mean "unbounded". Returns a warning
/// if they are merely too wide to search well, and otherwise an empty string.
std::string check_action_bounds(const Spaces& spaces);

/// Makes a source whose batches step independent Game objects one after another.
EnvironmentSource batched(const GameFactory& make_game);

/// Describes how a time step violates the spaces, or returns an empty string. An ended episode
/// needs no legal action.
std::string time_step_problem(const TimeStep& step, const Spaces& spaces);

/// Wraps a source so that the first time step that violates its spaces throws an EnvironmentError.
EnvironmentSource with_step_checks(EnvironmentSource source);

/// Scales an action's continuous components from [−1, 1] to the action space's bounds.
std::vector<float> scale_to_bounds(std::span<const float> action_vector, const Spaces& spaces);

/// Takes an action: `action_vector` unless that is empty.
Outcome take_action(Game& game, int action, std::span<const float> action_vector,
                    const Spaces& spaces);

/// Writes what the player to move sees of a game.
void fill_time_step(const Game& game, const Outcome& outcome, TimeStep& step);

/// Whether a time step's mask allows an action. One that is a vector is in `step.action_vector`.
bool is_legal(const TimeStep& step, int action);

/// Returns a uniformly random legal action. One that is a vector is written to
/// `step.action_vector`.
int random_action(TimeStep& step, Random& random);
int random_legal_action(std::span<const uint8_t> legal, Random& random);

}  // namespace muzero
