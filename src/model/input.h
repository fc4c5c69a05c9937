#pragma once

#include "core/bytes.h"
#include "core/stored_as.h"
#include "model/graph.h"
#include "muzero/game.h"

namespace muzero {

/// Stacks recent frames into one row of network input. Acting and learning both go through it.
/// Each tensor gets its frames along the channels, oldest first, padded before the episode's
/// start. With an action history, the first tensor then gets a plane for each frame that holds
/// (the action that led to it + 1) / actions.
class InputLayout {
 public:
  /// A frame, or null before the episode's start, and the action that led to it, or -1.
  struct Moment {
    const uint8_t* frame = nullptr;
    int action = -1;
  };

  InputLayout() = default;
  InputLayout(const Spaces& spaces, const NetworkSettings& settings);

  /// How the network reads one frame of a tensor: as this many images, one after another in
  /// memory, which it stacks along the channels. A vector is one image of one pixel.
  struct Stack {
    int images;
    Shape image;

    Shape shape() const { return {image.height, image.width, images * image.channels}; }
  };
  static Stack stack_of(const TensorSpec& tensor, const NetworkSettings& settings);

  const Spaces& spaces() const { return spaces_; }
  const std::vector<Stack>& stacks() const { return stacks_; }
  bool has_action_planes() const { return action_history_; }
  bool takes_differences() const { return takes_differences_; }
  int history() const { return history_; }
  size_t frame_bytes() const { return spaces_.frame_bytes(); }
  int size() const { return size_; }
  const std::vector<Shape>& shapes() const { return shapes_; }
  /// The network sees (value − mean) × scale, by the channel of one frame.
  struct Scaling {
    std::vector<float> mean, scale;
  };
  const std::vector<Scaling>& scalings() const { return scalings_; }

  void write(std::span<const Moment> oldest_first, float* row) const;
  /// Copies the frames as they are, padded as `write` pads them, and each one's action.
  void copy(std::span<const Moment> oldest_first, uint8_t* frames, float* actions) const;

 private:
  /// The frame that pads the history before the episode's start, or null to pad with zeros.
  const uint8_t* padding_for(std::span<const Moment> oldest_first) const;

  Spaces spaces_;
  int history_ = 1;
  bool takes_differences_ = false;
  bool action_history_ = false;
  bool pads_with_first_frame_ = false;
  std::vector<Stack> stacks_;
  std::vector<Shape> shapes_;
  std::vector<Scaling> scalings_;
  int size_ = 0;
};

/// The last frames of one episode in progress.
class FrameHistory {
 public:
  explicit FrameHistory(const InputLayout& layout);

  void clear() { count_ = 0; }
  void push(std::span<const uint8_t> frame, int action);
  void write(float* row) const;
  /// The moves that the episode has had before its latest frame.
  int64_t moves() const { return count_ - 1; }
  std::span<const uint8_t> latest() const {
    return std::span(frames_).subspan((count_ - 1) % layout_->history() * layout_->frame_bytes(),
                                      layout_->frame_bytes());
  }

  struct Stored {
    std::vector<uint8_t> frames;
    std::vector<int> actions;
    int64_t count = 0;

    static constexpr auto columns() {
      return std::tuple{StoredAs{"frames", &Stored::frames}, StoredAs{"actions", &Stored::actions},
                        StoredAs{"count", &Stored::count}};
    }
  };
  Stored save() const { return {frames_, actions_, count_}; }
  void restore(const Stored& stored);

 private:
  const InputLayout* layout_;
  std::vector<uint8_t> frames_;
  std::vector<int> actions_;
  int64_t count_ = 0;
};

}  // namespace muzero
