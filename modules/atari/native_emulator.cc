#include <ale_interface.hpp>
#include <mutex>
#include <version.hpp>

#include "env/atari.h"

namespace muzero {
namespace {

class NativeEmulator final : public Emulator {
 public:
  explicit NativeEmulator(const std::string& rom) {
    ale_.setInt("random_seed", 1);
    ale_.setFloat("repeat_action_probability", 0);
    ale_.loadROM(rom);
  }

  std::string version() const override { return ALE_VERSION; }
  std::vector<int> minimal_actions() const override {
    const ale::ActionVect actions = ale_.getMinimalActionSet();
    return {actions.begin(), actions.end()};
  }
  std::pair<int, int> screen_size() const override {
    return {ale_.getScreen().height(), ale_.getScreen().width()};
  }
  int act(int action) override { return ale_.act(static_cast<ale::Action>(action)); }
  Status status() const override { return {ale_.lives(), ale_.game_over()}; }
  void read_screen(bool gray, std::vector<uint8_t>& screen) const override {
    if (gray) {
      ale_.getScreenGrayscale(screen);
    } else {
      ale_.getScreenRGB(screen);
    }
  }
  std::string save() const override { return ale_.cloneState(true).serialize(); }
  void restore(const std::string& state) override { ale_.restoreState(ale::ALEState(state)); }

 private:
  mutable ale::ALEInterface ale_;  // some of its getters are not const
};

std::unique_ptr<Emulator> start_emulator(const std::string& rom) {
  // ALE fills static tables while loading, and ends the process on a ROM that it does not know.
  static std::mutex loading;
  const std::scoped_lock lock(loading);
  ale::Logger::setMode(ale::Logger::Error);
  if (!ale::ALEInterface::isSupportedROM(rom)) return nullptr;
  return std::make_unique<NativeEmulator>(rom);
}

}  // namespace
}  // namespace muzero

extern "C" const void* muzero_module() {
  static const muzero::EmulatorSource source{muzero::start_emulator};
  return &source;
}
