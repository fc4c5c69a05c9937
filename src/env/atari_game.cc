#include <algorithm>
#include <numeric>
#include <utility>

#include "core/bytes.h"
#include "env/atari.h"
#include "env/atari_view.h"

namespace muzero {
namespace {

/// Indexed by ALE's action numbers.
constexpr std::array kActionNames{
    "NOOP",     "FIRE",     "UP",          "RIGHT",      "LEFT",          "DOWN",
    "UPRIGHT",  "UPLEFT",   "DOWNRIGHT",   "DOWNLEFT",   "UPFIRE",        "RIGHTFIRE",
    "LEFTFIRE", "DOWNFIRE", "UPRIGHTFIRE", "UPLEFTFIRE", "DOWNRIGHTFIRE", "DOWNLEFTFIRE"};
constexpr int kNoop = 0;
constexpr int kFire = 1;
/// The version of ALE that is assumed for an older saved state, which does not record one.
constexpr const char* kFirstEmulatorVersion = "0.9.0";

std::vector<int> every_action() {
  std::vector<int> actions(kActionNames.size());
  std::iota(actions.begin(), actions.end(), 0);
  return actions;
}

/// Sticky actions are done here, since with ALE's own a saved state does not always replay exactly.
class AtariGame final : public Game {
 public:
  AtariGame(const EnvSettings& settings, std::unique_ptr<Emulator> emulator, Purpose purpose)
      : settings_(settings),
        training_(purpose == Purpose::training),
        emulator_(std::move(emulator)),
        actions_(settings.all_actions ? every_action() : emulator_->minimal_actions()),
        view_(make_atari_view(settings, *emulator_)) {
    // A state restored straight after loading diverges.
    act(kNoop);
    power_on_state_ = emulator_->save();
  }

  Spaces spaces() const override {
    Spaces spaces{view_->tensors(), static_cast<int>(actions_.size())};
    for (const int action : actions_) spaces.action_names.emplace_back(kActionNames[action]);
    return spaces;
  }

  void reset(uint64_t seed) override {
    random_ = Random(seed, Stream::environment);
    if (std::exchange(between_lives_, false)) return;
    emulator_->restore(power_on_state_);
    held_action_ = kNoop;
    // Play at least one no-op, since a restored state has no screen yet.
    for (int noops = 1 + random_.below(std::max(settings_.noop_max, 1)); noops > 0; --noops) {
      act(held_action_);
    }
    press_fire_to_start();
    view_->start(*emulator_);
  }

  Outcome step(int action) override {
    const int max_extra_frames = std::max(settings_.frame_skip_max - settings_.frame_skip, 0);
    const int frames = settings_.frame_skip + random_.below(max_extra_frames + 1);
    const int lives = status_.lives;
    int reward = 0;
    for (int left = frames; left > 0 && !status_.game_over; --left) {
      if (settings_.max_pool && left == 1 && frames > 1) view_->keep_frame(*emulator_);
      if (random_.uniform() >= settings_.sticky_actions) held_action_ = actions_[action];
      reward += act(held_action_);
    }
    if (status_.lives < lives) reward += press_fire_to_start();
    view_->look(*emulator_, kActionNames[actions_[action]]);

    const bool over = status_.game_over;
    between_lives_ = training_ && settings_.life_loss && !over && status_.lives < lives;
    if (training_ && settings_.clip_rewards) reward = std::clamp(reward, -1, 1);
    return {.rewards = {static_cast<float>(reward), 0}, .terminated = over || between_lives_};
  }

  void observe(std::span<uint8_t> frame) const override { view_->observe(frame); }

  std::optional<std::string> save() const override {
    ByteWriter writer;
    writer(emulator_->save());
    view_->save(writer);
    writer(random_, held_action_, between_lives_, emulator_->version());
    return writer.bytes();
  }

  void restore(std::string_view state) override {
    ByteReader reader(state);
    const auto machine = reader.next<std::string>();
    view_->restore(reader);
    reader(random_, held_action_, between_lives_);
    const std::string version =
        reader.at_end() ? kFirstEmulatorVersion : reader.next<std::string>();
    if (version != emulator_->version()) {
      between_lives_ = false;
      throw ForeignState();
    }
    emulator_->restore(machine);
    status_ = emulator_->status();
    require_stored(held_action_ == kNoop || std::ranges::count(actions_, held_action_) > 0,
                   "a game");
  }

  Picture picture() const override { return picture_of(*emulator_); }

 private:
  /// Plays one frame, and returns the points scored.
  int act(int action) {
    const int reward = emulator_->act(action);
    status_ = emulator_->status();
    return reward;
  }

  /// Presses FIRE to start a life if the settings ask for it, and returns the points scored.
  int press_fire_to_start() {
    int reward = 0;
    if (!settings_.press_fire || std::ranges::count(actions_, kFire) == 0) return 0;
    for (int frame = 0; frame < settings_.frame_skip; ++frame) reward += act(kFire);
    return reward;
  }

  EnvSettings settings_;
  bool training_;
  std::unique_ptr<Emulator> emulator_;
  Emulator::Status status_{};
  std::string power_on_state_;  // every game starts here, so that none depends on the one before
  std::vector<int> actions_;
  std::unique_ptr<AtariView> view_;
  Random random_;
  int held_action_ = kNoop;
  bool between_lives_ = false;  // an episode ended at a lost life, so reset continues the game
};

}  // namespace

std::unique_ptr<Game> make_atari_game(const EnvSettings& settings,
                                      std::unique_ptr<Emulator> emulator, Purpose purpose) {
  return std::make_unique<AtariGame>(settings, std::move(emulator), purpose);
}

}  // namespace muzero
