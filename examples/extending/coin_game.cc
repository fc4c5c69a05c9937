// A game: the observation shows a coin, and naming its side pays 1.

#include "env/registry.h"

namespace muzero {
namespace {

class CoinGame final : public Game {
 public:
  Spaces spaces() const override {
    return {.observation = {{"coin", DataType::uint8, {1}}}, .actions = 2};
  }

  void reset(uint64_t seed) override {
    random_ = Random(seed, Stream::episode);
    side_ = random_.below(2);
    flips_ = 0;
  }

  Outcome step(int action) override {
    const float reward = action == side_ ? 1 : 0;
    side_ = random_.below(2);
    return {.rewards = {reward, 0}, .terminated = ++flips_ == 4};
  }

  void observe(std::span<uint8_t> frame) const override { frame[0] = side_; }

 private:
  Random random_;
  int side_ = 0;
  int flips_ = 0;
};

const bool kCoinGame = register_environment({"coin", open_game<CoinGame>});

}  // namespace
}  // namespace muzero
