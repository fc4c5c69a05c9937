// The source of the library beside it, which was compiled against the header of format 2:
//   g++ -std=c++20 -O2 -s -shared -fPIC games.cc -o librelay.so
#include <muzero/game.h>

#include <algorithm>

// Three players take one or two steps in turn, and whoever reaches the last place wins.
class Relay final : public muzero::Game {
 public:
  muzero::Spaces spaces() const override {
    return {.observation = {{"observation", muzero::DataType::uint8, {10}}},
            .actions = 2,
            .players = 3};
  }
  void reset(uint64_t) override { place_ = player_ = 0; }
  muzero::Outcome step(int action) override {
    place_ = std::min(place_ + action + 1, 9);
    muzero::Outcome outcome{.terminated = place_ == 9};
    if (outcome.terminated) outcome.reward(player_) = 1;
    player_ = (player_ + 1) % 3;
    return outcome;
  }
  void observe(std::span<uint8_t> frame) const override {
    std::ranges::fill(frame, 0);
    frame[place_] = 1;
  }
  int player() const override { return player_; }
  std::unique_ptr<muzero::Game> clone() const override { return std::make_unique<Relay>(*this); }
  std::optional<std::string> save() const override {
    return std::string{static_cast<char>(place_), static_cast<char>(player_)};
  }
  void restore(std::string_view bytes) override {
    place_ = bytes[0];
    player_ = bytes[1];
  }

 private:
  int place_ = 0;
  int player_ = 0;
};

MUZERO_EXPORT_GAME(Relay)
