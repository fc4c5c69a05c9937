// OpenSpiel's games. Their steps take a microsecond or two, so they are called from here, with no
// Python code in between.

#include <nanobind/ndarray.h>

#include <cstring>

#include "bindings.h"
#include "core/bytes.h"
#include "env/game_adapter.h"

namespace muzero::python {
namespace {

// What State.current_player() gives where no player moves.
constexpr int kChancePlayer = -1, kTerminalPlayer = -4;

/// What all the games of one kind share.
struct SpielRules {
  explicit SpielRules(const nb::object& given)
      : description(share(given)),
        spaces(spaces_from(given)),
        pays_during_play(nb::cast<bool>(given.attr("pays_during_play"))),
        can_be_copied(nb::cast<bool>(given.attr("can_be_copied"))),
        has_chance(nb::cast<bool>(given.attr("has_chance"))),
        places(nb::cast<std::vector<int>>(given.attr("places"))),
        player_places(nb::cast<std::vector<int>>(given.attr("player_places"))) {}

  Shared description;
  Spaces spaces;
  bool pays_during_play, can_be_copied, has_chance;
  std::vector<int> places, player_places;
};

/// A game's own observer, which its clones share.
struct Observer {
  explicit Observer(const nb::object& observer)
      : set_from(share(observer.attr("set_from"))),
        array(share(observer.attr("tensor"))),
        tensor(nb::cast<nb::ndarray<const float, nb::c_contig>>(*array, false).data()) {}

  Shared set_from, array;
  const float* tensor;
};

/// A step goes on through any chance nodes, to the next player's move.
class SpielGame final : public Game, public GameAdapter {
 public:
  /// The caller holds the GIL.
  explicit SpielGame(std::shared_ptr<const SpielRules> rules)
      : rules_(std::move(rules)),
        observer_(std::make_shared<Observer>(rules_->description->attr("make_observer")())) {}

  /// The caller holds the GIL, and gives up the state.
  void start_from(nb::object state) {
    state_ = share(std::move(state));
    resolve_chance();
    returns_ = {};
    collect_rewards();
  }

  Spaces spaces() const override { return rules_->spaces; }
  void reset(uint64_t seed) override {
    reseed(Random(seed, Stream::environment).next());
    call_python([&] { start_from(rules_->description->attr("new_state")(short_seed(seed))); });
  }
  Outcome step(int action) override {
    return call_python([&] {
      if (state_.use_count() > 1) {
        state_ = share(state_->attr("child")(action));
      } else {
        state_->attr("apply_action")(action);
      }
      last_step_was_random_ = false;
      resolve_chance();
      return terminal_ || rules_->pays_during_play ? collect_rewards() : Outcome();
    });
  }
  void observe(std::span<uint8_t> frame) const override {
    call_python([&] { (*observer_->set_from)(*state_, player_); });
    const auto write = [&](size_t place, float value) {
      std::memcpy(&frame[place * sizeof value], &value, sizeof value);
    };
    for (const float* value = observer_->tensor; const int place : rules_->places)
      write(place, *value++);
    for (const int place : rules_->player_places) {
      for (int player = 0; player < rules_->spaces.players; ++player)
        write(place + player, player == player_ ? 1 : 0);
    }
  }
  void mask(std::span<uint8_t> legal) const override {
    std::ranges::fill(legal, 0);
    call_python([&] {
      for (const nb::handle action : state_->attr("legal_actions")()) {
        if (const auto number = nb::cast<size_t>(action); number < legal.size()) legal[number] = 1;
      }
    });
  }
  int player() const override { return player_; }

  std::optional<std::string> save() const override {
    if (!rules_->can_be_copied) return std::nullopt;
    ByteWriter writer;
    writer(random_,
           call_python([&] { return nb::cast<std::vector<int64_t>>(state_->attr("history")()); }));
    return writer.bytes();
  }
  void restore(std::string_view state) override {
    ByteReader reader(state);
    random_ = reader.next<Random>();
    first_draw_.reset();
    const auto history = reader.next<std::vector<int64_t>>();
    call_python([&] {
      nb::object replayed = rules_->description->attr("state_after")(history);
      if (replayed.is_none()) throw ForeignState();
      start_from(std::move(replayed));
    });
  }
  std::unique_ptr<Game> clone() const override {
    return rules_->can_be_copied ? std::make_unique<SpielGame>(*this) : nullptr;
  }
  bool reseed(uint64_t seed) override {
    random_ = Random(seed, Stream::game_copies);
    first_draw_ = static_cast<double>(seed >> 11) * 0x1p-53;
    return rules_->has_chance;
  }

  std::string text() const override {
    return call_python([&] { return std::string(nb::str(*state_).c_str()); });
  }
  std::string action_name(int action) const override {
    return call_python(
        [&] { return nb::cast<std::string>(state_->attr("action_to_string")(player_, action)); });
  }

  bool last_step_used_randomness() const override { return last_step_was_random_; }
  bool has_own_reseed() const override { return true; }
  std::string position() const override { return std::to_string(player_) + text(); }
  void while_locked(const std::function<void()>& work) const override { call_python_in_turn(work); }

 private:
  void resolve_chance() {
    int next = 0;
    while ((next = nb::cast<int>(state_->attr("current_player")())) == kChancePlayer) {
      // A search spreads its seeds evenly over their range. The first draw after reseed() uses the
      // seed itself, so that the chance outcomes are spread evenly too.
      double left = first_draw_ ? *first_draw_ : random_.uniform();
      first_draw_.reset();
      nb::object chosen;
      for (const nb::handle outcome : state_->attr("chance_outcomes")()) {
        chosen = outcome[0];
        left -= nb::cast<double>(outcome[1]);
        if (left < 0) break;
      }
      state_->attr("apply_action")(chosen);
      last_step_was_random_ = true;
    }
    first_draw_.reset();
    terminal_ = next == kTerminalPlayer;
    if (!terminal_) player_ = next;
  }

  /// State.rewards() would miss what a move earned before its chance nodes.
  Outcome collect_rewards() {
    Outcome outcome{.terminated = terminal_};
    for (int player = 0; const nb::handle total : state_->attr("returns")()) {
      const auto now = nb::cast<double>(total);
      outcome.reward(player) = static_cast<float>(now - returns_.at(player));
      returns_.at(player++) = now;
    }
    return outcome;
  }

  std::shared_ptr<const SpielRules> rules_;
  std::shared_ptr<const Observer> observer_;
  Shared state_;  // clones share it until one of them steps
  int player_ = 0;
  bool terminal_ = false, last_step_was_random_ = false;
  std::array<double, kMostPlayers> returns_{};
  Random random_;
  std::optional<double> first_draw_;
};

}  // namespace

EnvironmentSource spiel_source(const nb::object& description) {
  const auto rules = std::make_shared<const SpielRules>(description);
  EnvironmentSource source = batched(
      [rules](Purpose) { return call_python([&] { return std::make_unique<SpielGame>(rules); }); });
  source.offers_state = source.perfect_information = true;
  source.tables = tables_of(description);
  source.zero_sum = nb::cast<bool>(description.attr("zero_sum"));
  if (!rules->can_be_copied)
    source.copy_problem = [] { return "it draws its own luck, which its copies would foresee"; };
  return source;
}

std::unique_ptr<Game> spiel_game_at(const nb::object& description, const nb::object& state) {
  auto game = std::make_unique<SpielGame>(std::make_shared<const SpielRules>(description));
  game->start_from(state.attr("clone")());
  return game;
}

}  // namespace muzero::python
