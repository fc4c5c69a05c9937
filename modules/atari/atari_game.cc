#include <ale_interface.hpp>
#include <algorithm>
#include <mutex>
#include <utility>

#include "core/bytes.h"
#include "core/text.h"
#include "env/atari.h"
#include "env/registry.h"
#include "screen.h"

namespace muzero {
namespace {

std::unique_ptr<ale::ALEInterface> start_emulator(const std::string& rom) {
  // ALE fills static tables while loading, and ends the process on a ROM that it does not know.
  static std::mutex loading;
  const std::scoped_lock lock(loading);
  ale::Logger::setMode(ale::Logger::Error);
  if (!ale::ALEInterface::isSupportedROM(rom)) {
    throw InputError(
        fmt::format("{} is not a ROM that ALE supports: its checksum is unknown", rom));
  }
  auto emulator = std::make_unique<ale::ALEInterface>();
  emulator->setInt("random_seed", 1);
  // With ALE's own sticky actions a saved state does not always replay exactly.
  emulator->setFloat("repeat_action_probability", 0);
  emulator->loadROM(rom);
  // A state restored straight after loading diverges.
  emulator->act(ale::PLAYER_A_NOOP);
  return emulator;
}

/// An Atari 2600 game on the Arcade Learning Environment (ALE), with the usual preprocessing.
class AtariGame final : public Game {
 public:
  AtariGame(const EnvSettings& settings, const std::string& rom, Purpose purpose)
      : settings_(settings),
        training_(purpose == Purpose::training),
        emulator_(start_emulator(rom)),
        power_on_state_(emulator_->cloneState(true)),
        actions_(settings.all_actions ? emulator_->getLegalActionSet()
                                      : emulator_->getMinimalActionSet()),
        resizer_(settings, static_cast<int>(emulator_->getScreen().height()),
                 static_cast<int>(emulator_->getScreen().width())),
        frame_(spaces().frame_bytes()) {}

  Spaces spaces() const override {
    const int size = settings_.screen_size;
    Spaces spaces{{{"observation", DataType::uint8, {size, size, resizer_.channels()}, 1.0F / 255}},
                  static_cast<int>(actions_.size())};
    for (const ale::Action action : actions_)
      spaces.action_names.push_back(ale::action_to_string(action).substr(std::strlen("PLAYER_A_")));
    return spaces;
  }

  void reset(uint64_t seed) override {
    random_ = Random(seed, Stream::environment);
    if (std::exchange(between_lives_, false)) return;
    emulator_->restoreState(power_on_state_);
    held_action_ = ale::PLAYER_A_NOOP;
    // Play at least one no-op, since a restored state has no screen yet.
    for (int noops = 1 + random_.below(std::max(settings_.noop_max, 1)); noops > 0; --noops) {
      emulator_->act(held_action_);
    }
    press_fire_to_start();
    capture(screen_);
    resizer_.resize(screen_, frame_);
  }

  Outcome step(int action) override {
    const int max_extra_frames = std::max(settings_.frame_skip_max - settings_.frame_skip, 0);
    const int frames = settings_.frame_skip + random_.below(max_extra_frames + 1);
    const int lives = emulator_->lives();
    int reward = 0;
    bool pooled = false;
    for (int left = frames; left > 0 && !emulator_->game_over(); --left) {
      if (settings_.max_pool && left == 1 && frames > 1) {
        capture(previous_screen_);
        pooled = true;
      }
      if (random_.uniform() >= settings_.sticky_actions) held_action_ = actions_[action];
      reward += emulator_->act(held_action_);
    }
    if (emulator_->lives() < lives) reward += press_fire_to_start();
    capture(screen_);
    if (pooled) {
      std::ranges::transform(screen_, previous_screen_, screen_.begin(),
                             [](uint8_t a, uint8_t b) { return std::max(a, b); });
    }
    resizer_.resize(screen_, frame_);

    const bool over = emulator_->game_over();
    between_lives_ = training_ && settings_.life_loss && !over && emulator_->lives() < lives;
    if (training_ && settings_.clip_rewards) reward = std::clamp(reward, -1, 1);
    return {.rewards = {static_cast<float>(reward), 0}, .terminated = over || between_lives_};
  }

  void observe(std::span<uint8_t> frame) const override {
    std::ranges::copy(frame_, frame.begin());
  }

  std::optional<std::string> save() const override {
    ByteWriter writer;
    writer(emulator_->cloneState(true).serialize(), frame_, random_, held_action_, between_lives_);
    return writer.bytes();
  }

  void restore(std::string_view state) override {
    ByteReader reader(state);
    emulator_->restoreState(ale::ALEState(reader.next<std::string>()));
    reader(frame_, random_, held_action_, between_lives_);
    require_stored(
        frame_.size() == spaces().frame_bytes() &&
            (held_action_ == ale::PLAYER_A_NOOP || std::ranges::count(actions_, held_action_) > 0),
        "a game");
  }

  Picture picture() const override {
    const ale::ALEScreen& screen = emulator_->getScreen();
    Picture picture{static_cast<int>(screen.width()), static_cast<int>(screen.height())};
    emulator_->getScreenRGB(picture.rgb);
    return picture;
  }

 private:
  /// Presses FIRE to start a life if the settings ask for it, and returns the points scored.
  int press_fire_to_start() {
    int reward = 0;
    if (!settings_.press_fire || std::ranges::count(actions_, ale::PLAYER_A_FIRE) == 0) return 0;
    for (int frame = 0; frame < settings_.frame_skip; ++frame)
      reward += emulator_->act(ale::PLAYER_A_FIRE);
    return reward;
  }

  void capture(std::vector<uint8_t>& screen) const {
    if (settings_.color == ScreenColor::gray) {
      emulator_->getScreenGrayscale(screen);
    } else {
      emulator_->getScreenRGB(screen);
    }
  }

  EnvSettings settings_;
  bool training_;
  std::unique_ptr<ale::ALEInterface> emulator_;
  ale::ALEState power_on_state_;  // every game starts here, so that none depends on the one before
  ale::ActionVect actions_;
  ScreenResizer resizer_;
  std::vector<uint8_t> screen_;
  std::vector<uint8_t> previous_screen_;
  std::vector<uint8_t> frame_;
  Random random_;
  ale::Action held_action_ = ale::PLAYER_A_NOOP;
  bool between_lives_ = false;  // an episode ended at a lost life, so reset continues the game
};

}  // namespace
}  // namespace muzero

extern "C" const void* muzero_module() {
  using namespace muzero;
  static const AtariModule module{[](const EnvSettings& settings, const std::string& rom,
                                     Purpose purpose) -> std::unique_ptr<Game> {
    return std::make_unique<AtariGame>(settings, rom, purpose);
  }};
  return &module;
}
