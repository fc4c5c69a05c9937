// Adapts the Python package's environments to the engine's Environment and Game interfaces.

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>

#include <cstring>
#include <mutex>
#include <thread>

#include "bindings.h"
#include "core/text.h"
#include "core/trace.h"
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
  kRewards,
  kTerminated,
  kTruncated,
  kChance,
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
    call_python([&] {
      if (all_direct) {
        step_directly(actions, steps);
      } else {
        step_batch(actions, steps);
      }
    });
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
      if (!simulator_ && !nb::cast<bool>(source_->attr("can_copy")())) return nullptr;
      nb::object state = batch_->attr("copy")(game);
      if (state.is_none()) return nullptr;
      if (!simulator_) {
        simulator_ = share_until_closed(source_->attr("make_simulator")());
        simulator_->attr("start")();
      }
      return python_game_copy(simulator_, spaces_, std::move(state), latest_[game]);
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

EnvironmentSource source_from(nb::object source) {
  const Spaces spaces = spaces_from(source);
  const int group = nb::cast<int>(source.attr("group"));
  // Two batches let one be searched while the workers step the other.
  const int max_batches = nb::cast<int>(source.attr("workers")) > 0 ? 2 : 0;
  const bool vectorized = nb::cast<bool>(source.attr("vectorized"));
  const Shared held = share(std::move(source));
  return {
      .spaces = spaces,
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
          },
      .offers_state = nb::cast<bool>(held->attr("offers_state")),
      .copy_problem =
          [held] {
            return call_python([&] { return nb::cast<std::string>(held->attr("copy_problem")); });
          },
      .hides_state =
          [held] {
            return call_python(
                [&] { return nb::cast<std::optional<bool>>(held->attr("hides_state")); });
          },
      .tables = tables_of(*held)};
}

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
  step.outcome = {.terminated = nb::cast<bool>(field(kTerminated)),
                  .truncated = nb::cast<bool>(field(kTruncated)),
                  .chance = nb::cast<int>(field(kChance))};
  for (int player = 0; const nb::handle reward : nb::cast<nb::tuple>(field(kRewards))) {
    if (player < kMostPlayers) step.outcome.reward(player++) = nb::cast<float>(reward);
  }
}

void call_python_in_turn(const std::function<void()>& calls) {
  static std::recursive_mutex turn;
  // Waking a thread takes about as long as a turn, so it spins before it sleeps.
  constexpr double kSpinSeconds = 2e-3;
  std::unique_lock lock(turn, std::defer_lock);
  for (const Stopwatch waited; !lock.try_lock() && waited.seconds() < kSpinSeconds;)
    std::this_thread::yield();
  if (!lock) lock.lock();
  call_python(calls);
}

Shared share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

decltype(EnvironmentSource::tables) tables_of(const nb::object& source) {
  return nb::cast<decltype(EnvironmentSource::tables)>(source.attr("tables"));
}

Spaces spaces_from(const nb::object& source) {
  Spaces spaces{{}, nb::cast<int>(source.attr("actions")), nb::cast<int>(source.attr("players"))};
  // Neither PettingZoo nor OpenSpiel promises that the players alternate.
  spaces.alternating =
      spaces.players == 1 || nb::cast<bool>(nb::getattr(source, "alternating", nb::bool_(false)));
  spaces.notes = nb::cast<std::string>(source.attr("notes"));
  spaces.low = nb::cast<std::vector<float>>(source.attr("low"));
  spaces.high = nb::cast<std::vector<float>>(source.attr("high"));
  spaces.factors = nb::cast<std::vector<int>>(source.attr("factors"));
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
  return spaces;
}

PythonOpener opener_from(nb::object open) {
  return [held = share(std::move(open))](const EnvSettings& settings) {
    const bool is_spiel = EnvironmentName(settings.name).kind == EnvironmentName::Kind::open_spiel;
    return call_python([&] {
      nb::object opened = (*held)(settings.name, settings.workers, settings.args);
      return is_spiel ? spiel_source(opened) : source_from(std::move(opened));
    });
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
  description["factors"] = spaces.factors;
  description["alternating"] = spaces.alternating;
  description["chance_outcomes"] = spaces.chance_outcomes;
  description["notes"] = spaces.notes;
  return description;
}

}  // namespace muzero::python
