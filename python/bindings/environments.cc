#include <cstring>

#include "bindings.h"
#include "core/text.h"
#include "env/luck.h"

namespace muzero::python {
namespace {

void copy(nb::handle from, std::vector<uint8_t>& to) {
  const auto bytes = nb::cast<nb::bytes>(from);
  if (bytes.size() != to.size())
    throw EnvironmentError(
        fmt::format("it gave {} bytes where its spaces have {}", bytes.size(), to.size()));
  std::memcpy(to.data(), bytes.data(), to.size());
}

/// Holds the GIL for a call. The errors that the engine itself acts on become its own.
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

std::string string_of(nb::handle from) {
  const auto bytes = nb::cast<nb::bytes>(from);
  return {bytes.c_str(), bytes.size()};
}

/// Seeds go on to libraries that take only 31 bits.
uint64_t short_seed(uint64_t seed) { return seed >> 33; }

/// As `share`, but the last owner also closes it.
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

/// A game that is only a saved state, and steps on a muzero._simulator.Scratch.
class PythonCopy final : public Game, public WatchesLuck {
 public:
  PythonCopy(Shared scratch, std::shared_ptr<const Spaces> spaces, std::string state, TimeStep now)
      : scratch_(std::move(scratch)),
        spaces_(std::move(spaces)),
        state_(std::move(state)),
        now_(std::move(now)) {}

  Spaces spaces() const override { return *spaces_; }
  void reset(uint64_t /*seed*/) override { throw Error("a copy of a Python game cannot be reset"); }
  Outcome step(int action) override {
    call_python([&] {
      const nb::object result =
          scratch_->attr("step")(as_bytes(state_), action, short_seed(luck_.next()));
      read_view(result[0], now_);
      state_ = string_of(result[1]);
      drew_luck_ = nb::cast<bool>(result[2]);
    });
    return now_.outcome;
  }
  bool reseed(uint64_t seed) override {
    luck_ = Random(seed, Stream::luck);
    return true;
  }
  bool last_step_drew_luck() const override { return drew_luck_; }
  bool has_own_reseed() const override {
    return call_python([&] { return nb::cast<bool>(scratch_->attr("has_reseed")); });
  }
  std::optional<std::string> save() const override { return state_; }
  void observe(std::span<uint8_t> frame) const override {
    std::ranges::copy(now_.frame, frame.begin());
  }
  void mask(std::span<uint8_t> legal) const override {
    std::ranges::copy(now_.legal, legal.begin());
  }
  int player() const override { return now_.player; }
  std::unique_ptr<Game> clone() const override { return std::make_unique<PythonCopy>(*this); }

 private:
  Shared scratch_;
  std::shared_ptr<const Spaces> spaces_;
  std::string state_;
  TimeStep now_;
  Random luck_;
  bool drew_luck_ = false;
};

/// Calls a muzero._batches.Batch, holding the GIL only meanwhile.
class PythonEnvironment final : public Environment {
 public:
  PythonEnvironment(Shared source, const Spaces& spaces, int games)
      : source_(std::move(source)),
        batch_(share_until_closed(source_->attr("make")(games))),
        spaces_(std::make_shared<Spaces>(spaces)),
        latest_(games, TimeStep(spaces)) {}

  void reset(int game, uint64_t seed, TimeStep& step) override {
    call_python([&] { read_view(batch_->attr("reset")(game, short_seed(seed)), step); });
    latest_[game] = step;
  }

  void step(std::span<const int> actions, std::span<TimeStep> steps) override {
    const nb::gil_scoped_acquire gil;
    nb::list given;
    for (size_t i = 0; i < actions.size(); ++i) {
      steps[i].control.empty() || actions[i] == kNoAction ? given.append(actions[i])
                                                          : given.append(steps[i].control);
    }
    const nb::object views = call_python([&] { return batch_->attr("step")(given); });
    for (size_t i = 0; i < actions.size(); ++i) {
      if (actions[i] == kNoAction) continue;
      read_view(views[i], steps[i]);
      latest_[i] = steps[i];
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
      if (!scratch_) {
        scratch_ = share_until_closed(source_->attr("scratch")());
        scratch_->attr("start")();
      }
      return std::make_unique<PythonCopy>(scratch_, spaces_, string_of(state), latest_[game]);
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
    const nb::object drawn = batch_->attr("picture")(game);
    Picture picture{nb::cast<int>(drawn[0]), nb::cast<int>(drawn[1])};
    picture.rgb.resize(size_t{3} * picture.width * picture.height);
    if (!picture.rgb.empty()) copy(drawn[2], picture.rgb);
    return picture;
  }

 private:
  Shared source_, batch_;
  mutable Shared scratch_;
  std::shared_ptr<const Spaces> spaces_;
  std::vector<TimeStep> latest_;
};

}  // namespace

void read_view(const nb::object& view, TimeStep& step) {
  step.starting = view.is_none();
  step.outcome = {};
  std::ranges::fill(step.legal, 1);
  if (step.starting) return;
  copy(view[0], step.frame);
  if (!view[1].is_none()) copy(view[1], step.legal);
  step.player = nb::cast<int>(view[2]);
  step.outcome = {{nb::cast<float>(view[3]), nb::cast<float>(view[4])},
                  nb::cast<bool>(view[5]),
                  nb::cast<bool>(view[6]),
                  nb::cast<int>(view[7])};
}

Shared share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

EnvironmentSource source_from(nb::object source) {
  Spaces spaces{{}, nb::cast<int>(source.attr("actions")), nb::cast<int>(source.attr("players"))};
  spaces.alternating = spaces.players == 1;  // PettingZoo does not promise it
  spaces.notes = nb::cast<std::string>(source.attr("notes"));
  spaces.low = nb::cast<std::vector<float>>(source.attr("low"));
  spaces.high = nb::cast<std::vector<float>>(source.attr("high"));
  spaces.chance_outcomes = nb::cast<int>(source.attr("chance_outcomes"));
  spaces.action_names = nb::cast<std::vector<std::string>>(source.attr("action_names"));
  for (const nb::handle tensor : source.attr("tensors")) {
    const DataType type =
        nb::cast<std::string>(tensor[1]) == "uint8" ? DataType::uint8 : DataType::float32;
    spaces.observation.push_back({nb::cast<std::string>(tensor[0]), type,
                                  nb::cast<std::vector<int>>(tensor[2]),
                                  nb::cast<float>(tensor[3])});
  }
  const int group = nb::cast<int>(source.attr("group"));
  // Two batches let one be searched while the workers step the other.
  const int most_batches = nb::cast<int>(source.attr("workers")) > 0 ? 2 : 0;
  const bool vectorized = nb::cast<bool>(source.attr("vectorized"));
  const Shared held = share(std::move(source));
  return {.spaces = spaces,
          .make =
              [held, spaces](int games, Purpose) {
                return call_python(
                    [&] { return std::make_unique<PythonEnvironment>(held, spaces, games); });
              },
          .group = group,
          .most_batches = most_batches,
          .seeded_once = vectorized,
          .remarks =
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
  nb::dict described;
  described["tensors"] = tensors;
  described["actions"] = spaces.actions;
  described["players"] = spaces.players;
  described["low"] = spaces.low;
  described["high"] = spaces.high;
  described["notes"] = spaces.notes;
  return described;
}

}  // namespace muzero::python
