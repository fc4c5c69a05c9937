#include "env/atari_view.h"

#include <algorithm>
#include <utility>

#include "env/atari_screen.h"
#include "env/object_table.h"

namespace muzero {
namespace {

class PixelView final : public AtariView {
 public:
  PixelView(const EnvSettings& settings, int height, int width)
      : size_(settings.screen_size),
        is_gray_(settings.color == ScreenColor::gray),
        resizer_(settings, height, width),
        frame_(tensors()[0].bytes()) {}

  std::vector<TensorSpec> tensors() const override {
    return {{"observation", DataType::uint8, {size_, size_, resizer_.channels()}, 1.0F / 255}};
  }

  void start(const Emulator& emulator) override { look(emulator, ""); }

  void keep_frame(const Emulator& emulator) override {
    emulator.read_screen(is_gray_, kept_screen_);
    has_kept_screen_ = true;
  }

  void look(const Emulator& emulator, std::string_view /*action*/) override {
    emulator.read_screen(is_gray_, screen_);
    if (std::exchange(has_kept_screen_, false)) {
      std::ranges::transform(screen_, kept_screen_, screen_.begin(),
                             [](uint8_t a, uint8_t b) { return std::max(a, b); });
    }
    resizer_.resize(screen_, frame_);
  }

  void observe(std::span<uint8_t> frame) const override {
    std::ranges::copy(frame_, frame.begin());
  }
  void save(ByteWriter& writer) const override { writer(frame_); }

  void restore(ByteReader& reader) override {
    reader(frame_);
    require_stored(frame_.size() == tensors()[0].bytes(), "a game");
  }

 private:
  int size_;
  bool is_gray_;
  ScreenResizer resizer_;
  std::vector<uint8_t> screen_;
  std::vector<uint8_t> kept_screen_;
  bool has_kept_screen_ = false;
  std::vector<uint8_t> frame_;
};

class ObjectView final : public AtariView {
 public:
  ObjectView(int rows, int height, int width) : rows_(rows), height_(height), width_(width) {}

  std::vector<TensorSpec> tensors() const override {
    return {{"looks", DataType::float32, {rows_, 1, ObjectTable::kLooksColumns}},
            {"motion", DataType::float32, {rows_, 1, ObjectTable::kMotionColumns}},
            {"joystick", DataType::float32, {3}}};
  }

  void start(const Emulator& emulator) override {
    tracker_.start(picture_of(emulator));
    joystick_ = {};
  }

  void keep_frame(const Emulator& emulator) override { kept_frame_ = picture_of(emulator); }

  void look(const Emulator& emulator, std::string_view action) override {
    tracker_.update(picture_of(emulator), kept_frame_ ? &*kept_frame_ : nullptr);
    kept_frame_.reset();
    const auto has = [&](const char* word) {
      return action.find(word) == action.npos ? 0.0F : 1.0F;
    };
    joystick_ = {has("RIGHT") - has("LEFT"), has("DOWN") - has("UP"), has("FIRE")};
  }

  void observe(std::span<uint8_t> frame) const override {
    const ObjectTable table(tracker_.objects(), rows_, width_, height_);
    auto next = frame.begin();
    for (const auto bytes : {bytes_of(table.looks), bytes_of(table.motion), bytes_of(joystick_)})
      next = std::ranges::copy(bytes, next).out;
  }

  void save(ByteWriter& writer) const override {
    writer(joystick_);
    tracker_.save(writer);
  }

  void restore(ByteReader& reader) override {
    reader(joystick_);
    require_stored(std::ranges::all_of(joystick_, [](float x) { return std::abs(x) <= 1; }),
                   "a game");
    tracker_.restore(reader, width_, height_);
  }

 private:
  int rows_;
  int height_;
  int width_;
  ObjectTracker tracker_;
  std::optional<Picture> kept_frame_;
  /// The last action is observed too, since its effect may reach the screen only a move later.
  std::array<float, 3> joystick_{};
};

}  // namespace

std::unique_ptr<AtariView> make_atari_view(const EnvSettings& settings, const Emulator& emulator) {
  const auto [height, width] = emulator.screen_size();
  if (settings.objects > 0) return std::make_unique<ObjectView>(settings.objects, height, width);
  return std::make_unique<PixelView>(settings, height, width);
}

Picture picture_of(const Emulator& emulator) {
  const auto [height, width] = emulator.screen_size();
  Picture picture{width, height};
  emulator.read_screen(false, picture.rgb);
  return picture;
}

}  // namespace muzero
