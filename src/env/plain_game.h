#pragma once

#include "core/bytes.h"
#include "muzero/game.h"

namespace muzero {

/// Implements save, restore and clone for a game whose whole state is one plain struct. If the
/// struct has an `is_valid()` method, restored states are checked with it.
template <class Derived, PlainData State>
class PlainGame : public Game {
 public:
  std::optional<std::string> save() const override {
    ByteWriter writer;
    writer(state_);
    return writer.bytes();
  }
  void restore(std::string_view state) override {
    state_ = ByteReader(state).next<State>();
    if constexpr (requires { state_.is_valid(); }) require_stored(state_.is_valid(), "a game");
  }
  std::unique_ptr<Game> clone() const override {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }

 protected:
  State state_{};

 private:
  PlainGame() = default;
  friend Derived;
};

}  // namespace muzero
