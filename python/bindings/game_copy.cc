// The copies of a Python game that a search steps.

#include "bindings.h"
#include "env/game_adapter.h"

namespace muzero::python {
namespace {

/// What muzero._simulator.Simulator.step returns, in order.
enum SimulatedField : uint8_t { kView, kNextState, kWasRandom };

/// States are never changed, so clones share them.
class PythonGameCopy final : public Game, public GameAdapter {
 public:
  PythonGameCopy(Shared simulator, std::shared_ptr<const Spaces> spaces, nb::object state,
                 TimeStep current)
      : simulator_(std::move(simulator)),
        step_(share(simulator_->attr("step"))),
        spaces_(std::move(spaces)),
        state_(share(std::move(state))),
        current_(std::move(current)) {}

  Spaces spaces() const override { return *spaces_; }
  void reset(uint64_t /*seed*/) override { throw Error("a copy of a Python game cannot be reset"); }
  Outcome step(int action) override { return simulate(action); }
  Outcome steer(std::span<const float> action) override {
    // Python takes continuous components from −1 to 1.
    std::vector<float> normalised(action.begin(), action.end());
    for (size_t i = 0; i < spaces_->low.size(); ++i) {
      const float width = spaces_->high[i] - spaces_->low[i];
      normalised[i] = width > 0 ? 2 * (action[i] - spaces_->low[i]) / width - 1 : 0;
    }
    return simulate(normalised);
  }
  bool reseed(uint64_t seed) override {
    seeds_ = Random(seed, Stream::game_copies);
    return true;
  }
  void observe(std::span<uint8_t> frame) const override {
    std::ranges::copy(current_.frame, frame.begin());
  }
  void mask(std::span<uint8_t> legal) const override {
    std::ranges::copy(current_.legal, legal.begin());
  }
  int player() const override { return current_.player; }
  std::unique_ptr<Game> clone() const override { return std::make_unique<PythonGameCopy>(*this); }

  bool last_step_used_randomness() const override { return last_step_was_random_; }
  bool has_own_reseed() const override {
    return call_python([&] { return nb::cast<bool>(simulator_->attr("has_reseed")); });
  }
  std::string position() const override {
    return call_python(
        [&] { return nb::cast<std::string>(simulator_->attr("position")(*state_)); });
  }
  void while_locked(const std::function<void()>& work) const override { call_python_in_turn(work); }

 private:
  template <class Action>
  Outcome simulate(const Action& action) {
    call_python([&] {
      const auto result = nb::cast<nb::tuple>((*step_)(*state_, action, short_seed(seeds_.next())));
      read_view(result[size_t{kView}], current_);
      state_ = share(result[size_t{kNextState}]);
      last_step_was_random_ = nb::cast<bool>(result[size_t{kWasRandom}]);
    });
    return current_.outcome;
  }

  Shared simulator_, step_;
  std::shared_ptr<const Spaces> spaces_;
  Shared state_;
  TimeStep current_;
  Random seeds_;
  bool last_step_was_random_ = false;
};

}  // namespace

std::unique_ptr<Game> python_game_copy(Shared simulator, std::shared_ptr<const Spaces> spaces,
                                       nb::object state, TimeStep current) {
  return std::make_unique<PythonGameCopy>(std::move(simulator), std::move(spaces), std::move(state),
                                          std::move(current));
}

}  // namespace muzero::python
