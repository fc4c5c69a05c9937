// Adapts the Python package's environments to the engine's Environment and Game interfaces.

#include <cstring>

#include "bindings.h"
#include "core/text.h"
#include "env/chance.h"
#include "fast_encoder.h"

namespace muzero::python {
namespace {

void copy_bytes(nb::handle from, std::vector<uint8_t>& to) {
  const auto bytes = nb::cast<nb::bytes>(from);
  if (bytes.size() != to.size())
    throw EnvironmentError(
        fmt::format("it gave {} bytes where its spaces have {}", bytes.size(), to.size()));
  std::memcpy(to.data(), bytes.data(), to.size());
}

/// Makes a call with the GIL held. Python errors that the engine handles become C++ exceptions.
template <class Call>
auto call_python(const Call& call) {
  const nb::gil_scoped_acquire gil;
  try {
    return call();
  } catch (const nb::python_error& error) {
    const nb::module_ engine = nb::module_::import_("muzero._engine");
    if (error.matches(engine.attr("Cancelled"))) throw Cancelled();
    if (error.matches(engine.attr("SingleInstance")))
      throw SingleInstance(nb::str(error.value()).c_str());
    if (error.matches(engine.attr("InputError"))) throw InputError(nb::str(error.value()).c_str());
    throw;
  }
}

std::string bytes_to_string(nb::handle from) {
  const auto bytes = nb::cast<nb::bytes>(from);
  return {bytes.c_str(), bytes.size()};
}

/// Seeds are passed on to libraries that accept only 31 bits.
uint64_t short_seed(uint64_t seed) { return seed >> 33; }

/// Like `share`, but the last owner also calls the object's close().
Shared share_until_closed(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            try {
              held->attr("close")();
            } catch (nb::python_error& error) {
              error.discard_as_unraisable("closing an environment");
            }
            delete held;
          }};
}

/// The fields of muzero._views.View, in order. Reading them by name would take twice as long.
enum ViewField : uint8_t {
  kFrame,
  kMask,
  kPlayer,
  kFirstPlayerReward,
  kSecondPlayerReward,
  kTerminated,
  kTruncated,
  kChance,
};

/// A copy of a Python game. It is only a saved state, which a muzero._simulator.Simulator steps.
class PythonGameCopy final : public Game, public RandomnessTracker {
 public:
  PythonGameCopy(Shared simulator, std::shared_ptr<const Spaces> spaces, std::string state,
                 TimeStep current)
      : simulator_(std::move(simulator)),
        spaces_(std::move(spaces)),
        state_(std::move(state)),
        current_(std::move(current)) {}

  Spaces spaces() const override { return *spaces_; }
  void reset(uint64_t /*seed*/) override { throw Error("a copy of a Python game cannot be reset"); }
  Outcome step(int action) override {
    call_python([&] {
      const nb::object result =
          simulator_->attr("step")(as_bytes(state_), action, short_seed(seeds_.next()));
      read_view(result.attr("view"), current_);
      state_ = bytes_to_string(result.attr("next_state"));
      last_step_was_random_ = nb::cast<bool>(result.attr("was_random"));
    });
    return current_.outcome;
  }
  bool reseed(uint64_t seed) override {
    seeds_ = Random(seed, Stream::game_copies);
    return true;
  }
  bool last_step_used_randomness() const override { return last_step_was_random_; }
  bool has_own_reseed() const override {
    return call_python([&] { return nb::cast<bool>(simulator_->attr("has_reseed")); });
  }
  std::optional<std::string> save() const override { return state_; }
  void observe(std::span<uint8_t> frame) const override {
    std::ranges::copy(current_.frame, frame.begin());
  }
  void mask(std::span<uint8_t> legal) const override {
    std::ranges::copy(current_.legal, legal.begin());
  }
  int player() const override { return current_.player; }
  std::unique_ptr<Game> clone() const override { return std::make_unique<PythonGameCopy>(*this); }

 private:
  Shared simulator_;
  std::shared_ptr<const Spaces> spaces_;
  std::string state_;
  TimeStep current_;
  Random seeds_;
  bool last_step_was_random_ = false;
};

nb::object action_for_python(int action, const TimeStep& step) {
  if (step.action_vector.empty() || action == kNoAction) return nb::int_(action);
  return nb::cast(step.action_vector);
}

/// A muzero._batches.DirectGame. The caller holds the GIL.
class DirectGame {
 public:
  explicit DirectGame(const nb::object& game)
      : game_(share(game)),
        encoder_(&nb::cast<const FastEncoder&>(game.attr("encoder"))),
        stop_(&nb::cast<const StopSignal&>(game.attr("stop"))),
        play_(share(game.attr("play"))) {}

  void step(int action, TimeStep& step) const {
    stop_->check();
    const nb::object returned = (*play_)(action_for_python(action, step));
    if (!encoder_->read_step(returned, step)) read_view(game_->attr("view_of")(returned), step);
  }

 private:
  Shared game_;  // It owns the encoder and the signal.
  const FastEncoder* encoder_;
  const StopSignal* stop_;
  Shared play_;
};

/// Forwards to a muzero._batches.Batch. It holds the GIL only during each call.
class PythonEnvironment final : public Environment {
 public:
  PythonEnvironment(Shared source, const Spaces& spaces, int games)
      : source_(std::move(source)),
        batch_(share_until_closed(source_->attr("make")(games))),
        spaces_(std::make_shared<Spaces>(spaces)),
        latest_(games, TimeStep(spaces)),
        direct_games_(games) {}

  void reset(int game, uint64_t seed, TimeStep& step) override {
    call_python([&] {
      read_view(batch_->attr("reset")(game, short_seed(seed)), step);
      if (direct_games_[game]) return;
      if (const nb::object direct = batch_->attr("direct_game")(game); !direct.is_none())
        direct_games_[game].emplace(direct);
    });
    latest_[game] = step;
  }

  void step(std::span<const int> actions, std::span<TimeStep> steps) override {
    bool all_direct = true;
    for (size_t i = 0; i < actions.size(); ++i)
      all_direct = all_direct && (actions[i] == kNoAction || direct_games_[i]);
    call_python([&] { all_direct ? step_directly(actions, steps) : step_batch(actions, steps); });
    for (size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] != kNoAction) latest_[i] = steps[i];
    }
  }

  std::optional<std::string> save(int game) const override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<std::optional<std::string>>(batch_->attr("save")(game));
  }

  bool restore(int game, std::string_view state) override {
    return call_python(
        [&] { return nb::cast<bool>(batch_->attr("restore")(game, std::string(state))); });
  }

  std::unique_ptr<Game> clone(int game) const override {
    return call_python([&]() -> std::unique_ptr<Game> {
      const nb::object state = batch_->attr("copy")(game);
      if (state.is_none()) return nullptr;
      if (!simulator_) {
        simulator_ = share_until_closed(source_->attr("make_simulator")());
        simulator_->attr("start")();
      }
      return std::make_unique<PythonGameCopy>(simulator_, spaces_, bytes_to_string(state),
                                              latest_[game]);
    });
  }

  void prepare_to_show() override {
    const nb::gil_scoped_acquire gil;
    batch_->attr("prepare_to_show")();
  }

  std::string text(int game) const override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<std::string>(batch_->attr("text")(game));
  }

  Picture picture(int game) const override {
    const nb::gil_scoped_acquire gil;
    const nb::object rendered = batch_->attr("picture")(game);
    Picture picture{nb::cast<int>(rendered.attr("width")), nb::cast<int>(rendered.attr("height"))};
    picture.rgb.resize(size_t{3} * picture.width * picture.height);
    if (!picture.rgb.empty()) copy_bytes(rendered.attr("rgb"), picture.rgb);
    return picture;
  }

 private:
  void step_directly(std::span<const int> actions, std::span<TimeStep> steps) const {
    for (size_t i = 0; i < actions.size(); ++i) {
      if (const std::optional<DirectGame>& game = direct_games_[i]; game && actions[i] != kNoAction)
        game->step(actions[i], steps[i]);
    }
  }

  void step_batch(std::span<const int> actions, std::span<TimeStep> steps) const {
    nb::list python_actions;
    for (size_t i = 0; i < actions.size(); ++i)
      python_actions.append(action_for_python(actions[i], steps[i]));
    const nb::object views = batch_->attr("step")(python_actions);
    for (size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] != kNoAction) read_view(views[i], steps[i]);
    }
  }

  Shared source_, batch_;
  mutable Shared simulator_;  // Opened by the first clone().
  std::shared_ptr<const Spaces> spaces_;
  std::vector<TimeStep> latest_;
  std::vector<std::optional<DirectGame>> direct_games_;
};

}  // namespace

void read_view(const nb::object& view, TimeStep& step) {
  step.starting = view.is_none();
  step.outcome = {};
  std::ranges::fill(step.legal, 1);
  if (step.starting) return;
  const auto fields = nb::cast<nb::tuple>(view);
  const auto field = [&](ViewField which) { return nb::handle(fields[size_t{which}]); };
  copy_bytes(field(kFrame), step.frame);
  if (const nb::handle mask = field(kMask); !mask.is_none()) copy_bytes(mask, step.legal);
  step.player = nb::cast<int>(field(kPlayer));
  step.outcome = {
      {nb::cast<float>(field(kFirstPlayerReward)), nb::cast<float>(field(kSecondPlayerReward))},
      nb::cast<bool>(field(kTerminated)),
      nb::cast<bool>(field(kTruncated)),
      nb::cast<int>(field(kChance))};
}

Shared share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

EnvironmentSource source_from(nb::object source) {
  Spaces spaces{{}, nb::cast<int>(source.attr("actions")), nb::cast<int>(source.attr("players"))};
  // PettingZoo does not promise that the players alternate.
  spaces.alternating = spaces.players == 1;
  spaces.notes = nb::cast<std::string>(source.attr("notes"));
  spaces.low = nb::cast<std::vector<float>>(source.attr("low"));
  spaces.high = nb::cast<std::vector<float>>(source.attr("high"));
  spaces.chance_outcomes = nb::cast<int>(source.attr("chance_outcomes"));
  spaces.action_names = nb::cast<std::vector<std::string>>(source.attr("action_names"));
  for (const nb::handle tensor : source.attr("tensors")) {
    const DataType type = nb::cast<std::string>(tensor.attr("dtype")) == "uint8"
                              ? DataType::uint8
                              : DataType::float32;
    spaces.observation.push_back({nb::cast<std::string>(tensor.attr("name")), type,
                                  nb::cast<std::vector<int>>(tensor.attr("shape")),
                                  nb::cast<float>(tensor.attr("scale"))});
  }
  const int group = nb::cast<int>(source.attr("group"));
  // Two batches let one be searched while the workers step the other.
  const int max_batches = nb::cast<int>(source.attr("workers")) > 0 ? 2 : 0;
  const bool vectorized = nb::cast<bool>(source.attr("vectorized"));
  const Shared held = share(std::move(source));
  return {.spaces = spaces,
          .make =
              [held, spaces](int games, Purpose) {
                return call_python(
                    [&] { return std::make_unique<PythonEnvironment>(held, spaces, games); });
              },
          .group = group,
          .max_batches = max_batches,
          .seeded_once = vectorized,
          .suits_workers =
              [held] {
                return call_python([&] { return nb::cast<bool>(held->attr("suits_workers")()); });
              },
          .adapter_warnings =
              [held] {
                return call_python(
                    [&] { return nb::cast<std::vector<std::string>>(held->attr("remarks")()); });
              }};
}

PythonOpener opener_from(nb::object open) {
  return [held = share(std::move(open))](const EnvSettings& settings) {
    return call_python([&] { return source_from((*held)(settings.name, settings.workers)); });
  };
}

nb::dict describe_spaces(const Spaces& spaces) {
  nb::list tensors;
  for (const TensorSpec& tensor : spaces.observation) {
    tensors.append(nb::make_tuple(tensor.name, tensor.type == DataType::uint8 ? "uint8" : "float32",
                                  tensor.shape, tensor.scale));
  }
  nb::dict description;
  description["tensors"] = tensors;
  description["actions"] = spaces.actions;
  description["players"] = spaces.players;
  description["low"] = spaces.low;
  description["high"] = spaces.high;
  description["notes"] = spaces.notes;
  return description;
}

}  // namespace muzero::python
