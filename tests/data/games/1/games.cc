// The source of the libraries beside it, which were compiled against the header of format 1:
//   g++ -std=c++20 -O2 -s -shared -fPIC -DGAME=Race games.cc -o librace.so
#include <muzero/game.h>

#include <algorithm>

// Two players take one or two steps in turn, and whoever reaches the last place wins.
class Race final : public muzero::Game {
 public:
  muzero::Spaces spaces() const override {
    return {.observation = {{"observation", muzero::DataType::uint8, {8}}},
            .actions = 2,
            .players = 2,
            .action_names = {"one", "two"}};
  }
  void reset(uint64_t) override { place_ = player_ = 0; }
  muzero::Outcome step(int action) override {
    place_ += action + 1;
    muzero::Outcome outcome{.terminated = place_ == 7};
    if (outcome.terminated) outcome.rewards = {1.0F - 2 * player_, 2.0F * player_ - 1};
    player_ = 1 - player_;
    return outcome;
  }
  void observe(std::span<uint8_t> frame) const override {
    std::ranges::fill(frame, 0);
    frame[place_] = 1;
  }
  void mask(std::span<uint8_t> legal) const override { legal[1] = place_ < 6; }
  int player() const override { return player_; }
  std::optional<std::string> save() const override { return std::string{place_, player_}; }
  void restore(std::string_view state) override {
    place_ = state[0];
    player_ = state[1];
  }
  std::unique_ptr<Game> clone() const override { return std::make_unique<Race>(*this); }
  bool set_position(std::span<const uint8_t> frame) override {
    place_ = std::ranges::find(frame, 1) - frame.begin();
    return true;
  }
  std::string text() const override { return "at place " + std::to_string(place_); }
  muzero::Picture picture() const override { return {1, 1, {0, 0, uint8_t(30 * place_)}}; }

 private:
  char place_ = 0, player_ = 0;
};

// Call 20 fair coins. A clone has the same coins to come.
class Coins final : public muzero::Game {
 public:
  muzero::Spaces spaces() const override {
    return {.observation = {{"observation", muzero::DataType::uint8, {1}}}, .actions = 2};
  }
  void reset(uint64_t seed) override {
    coins_ = (seed + 1) * 0x9e3779b97f4a7c15 >> 32;
    calls_ = 0;
  }
  muzero::Outcome step(int action) override {
    const bool right = action == int(coins_ >> calls_ & 1);
    return {.rewards = {right ? 1.0F : 0.0F, 0}, .terminated = ++calls_ == 20};
  }
  void observe(std::span<uint8_t> frame) const override { frame[0] = 0; }
  std::unique_ptr<Game> clone() const override { return std::make_unique<Coins>(*this); }

 private:
  uint64_t coins_ = 0;
  int calls_ = 0;
};

MUZERO_EXPORT_GAME(GAME)
