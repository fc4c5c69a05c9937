#include "env/library.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/text.h"

namespace muzero {

/// Version 1 of the interface, as libraries that were compiled against it lay it out.
namespace v1 {

struct Spaces {
  std::vector<TensorSpec> observation;
  int actions, players;
  bool alternating;
  std::string notes;
  std::vector<float> low, high;
  int chance_outcomes;
  std::vector<Symmetry> symmetries;
  std::vector<std::string> action_names;
};

struct Outcome {
  std::array<float, 2> rewards;
  bool terminated, truncated;
  int chance;
};

class Game {
 public:
  virtual ~Game() = default;
  virtual Spaces spaces() const = 0;
  virtual void reset(uint64_t seed) = 0;
  virtual Outcome step(int action) = 0;
  virtual Outcome steer(std::span<const float> action) = 0;
  virtual void observe(std::span<uint8_t> frame) const = 0;
  virtual void mask(std::span<uint8_t> legal) const = 0;
  virtual int player() const = 0;
  virtual std::optional<std::string> save() const = 0;
  virtual void restore(std::string_view state) = 0;
  virtual std::unique_ptr<Game> clone() const = 0;
  virtual bool set_position(std::span<const uint8_t> frame) = 0;
  virtual std::string text() const = 0;
  virtual Picture picture() const = 0;
};

}  // namespace v1

namespace {

Outcome upgraded(const v1::Outcome& old) {
  return {old.rewards, old.terminated, old.truncated, old.chance};
}

/// Adapts a game compiled against version 1 of the interface.
class GameV1 final : public Game {
 public:
  explicit GameV1(std::unique_ptr<v1::Game> game) : game_(std::move(game)) {}

  Spaces spaces() const override {
    const v1::Spaces old = game_->spaces();
    return {old.observation, old.actions, old.players,         old.alternating, old.notes,
            old.low,         old.high,    old.chance_outcomes, old.symmetries,  old.action_names};
  }
  void reset(uint64_t seed) override { game_->reset(seed); }
  Outcome step(int action) override { return upgraded(game_->step(action)); }
  Outcome steer(std::span<const float> action) override { return upgraded(game_->steer(action)); }
  void observe(std::span<uint8_t> frame) const override { game_->observe(frame); }
  void mask(std::span<uint8_t> legal) const override { game_->mask(legal); }
  int player() const override { return game_->player(); }
  std::optional<std::string> save() const override { return game_->save(); }
  void restore(std::string_view state) override { game_->restore(state); }
  std::unique_ptr<Game> clone() const override {
    std::unique_ptr<v1::Game> copy = game_->clone();
    return copy ? std::make_unique<GameV1>(std::move(copy)) : nullptr;
  }
  bool set_position(std::span<const uint8_t> frame) override { return game_->set_position(frame); }
  std::string text() const override { return game_->text(); }
  Picture picture() const override { return game_->picture(); }

 private:
  std::unique_ptr<v1::Game> game_;
};

}  // namespace

EnvironmentSource library_source(const std::string& path) {
  // Never closed, since exceptions and games may outlive any owner.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw InputError(fmt::format("cannot load the environment: {}", dlerror()));
  if (const auto make = reinterpret_cast<Game* (*)()>(dlsym(library, "muzero_game_v2")))
    return batched([make](Purpose) { return std::unique_ptr<Game>(make()); });
  if (const auto make = reinterpret_cast<v1::Game* (*)()>(dlsym(library, "muzero_game_v1")))
    return batched(
        [make](Purpose) { return std::make_unique<GameV1>(std::unique_ptr<v1::Game>(make())); });
  throw InputError(fmt::format("{} exports no game: add MUZERO_EXPORT_GAME(YourGame) to it", path));
}

}  // namespace muzero
