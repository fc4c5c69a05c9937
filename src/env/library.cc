#include "env/library.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/text.h"

namespace muzero {
namespace {

/// Adapts a game compiled against version 1 of the interface. Its vtable has no `reseed`, so that
/// call must not be forwarded.
class GameV1 final : public Game {
 public:
  explicit GameV1(std::unique_ptr<Game> game) : game_(std::move(game)) {}

  Spaces spaces() const override { return game_->spaces(); }
  void reset(uint64_t seed) override { game_->reset(seed); }
  Outcome step(int action) override { return game_->step(action); }
  Outcome steer(std::span<const float> action) override { return game_->steer(action); }
  void observe(std::span<uint8_t> frame) const override { game_->observe(frame); }
  void mask(std::span<uint8_t> legal) const override { game_->mask(legal); }
  int player() const override { return game_->player(); }
  std::optional<std::string> save() const override { return game_->save(); }
  void restore(std::string_view state) override { game_->restore(state); }
  std::unique_ptr<Game> clone() const override {
    std::unique_ptr<Game> copy = game_->clone();
    return copy ? std::make_unique<GameV1>(std::move(copy)) : nullptr;
  }
  bool set_position(std::span<const uint8_t> frame) override { return game_->set_position(frame); }
  std::string text() const override { return game_->text(); }
  Picture picture() const override { return game_->picture(); }

 private:
  std::unique_ptr<Game> game_;
};

}  // namespace

EnvironmentSource library_source(const std::string& path) {
  // Never closed, since exceptions and games may outlive any owner.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw InputError(fmt::format("cannot load the environment: {}", dlerror()));
  const auto exported = [&](const char* name) {
    return reinterpret_cast<Game* (*)()>(dlsym(library, name));
  };
  if (const auto make = exported("muzero_game_v2"))
    return batched([make](Purpose) { return std::unique_ptr<Game>(make()); });
  if (const auto make = exported("muzero_game_v1"))
    return batched(
        [make](Purpose) { return std::make_unique<GameV1>(std::unique_ptr<Game>(make())); });
  throw InputError(fmt::format("{} exports no game: add MUZERO_EXPORT_GAME(YourGame) to it", path));
}

}  // namespace muzero
