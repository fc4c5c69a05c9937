#include "model/input.h"

#include <algorithm>
#include <cstring>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

/// Pixel by pixel, so that the output is written once, in order.
template <class T>
void interleave(std::span<const InputLayout::Moment> moments, size_t offset, const Shape& frame,
                const InputLayout::Scaling& scaling, int out_channels, float* out) {
  constexpr int kPixelsAtOnce = 64;
  for (int first = 0; first < frame.pixels(); first += kPixelsAtOnce) {
    const int last = std::min(first + kPixelsAtOnce, frame.pixels());
    float* plane = out;
    for (const InputLayout::Moment& moment : moments) {
      for (int channel = 0; channel < frame.channels; ++channel, ++plane) {
        const float mean = scaling.mean[channel];
        const float scale = scaling.scale[channel];
        for (int pixel = first; pixel < last; ++pixel) {
          T value{};
          const size_t at = offset + sizeof(T) * (pixel * frame.channels + channel);
          if (moment.frame != nullptr) std::memcpy(&value, moment.frame + at, sizeof(T));
          plane[pixel * out_channels] = scale * (static_cast<float>(value) - mean);
        }
      }
    }
  }
}

}  // namespace

Shape InputLayout::shape_of(const TensorSpec& tensor) {
  if (tensor.shape.size() == 2) return {tensor.shape[0], tensor.shape[1], 1};
  if (tensor.shape.size() == 3) return {tensor.shape[0], tensor.shape[1], tensor.shape[2]};
  return {1, 1, static_cast<int>(tensor.values())};
}

InputLayout::InputLayout(const Spaces& spaces, const NetworkSettings& settings)
    : spaces_(spaces), history_(settings.history), action_history_(settings.action_history) {
  size_t float_channels = 0;
  constexpr size_t kMostValues = size_t{1} << 28;
  for (const TensorSpec& tensor : spaces.observation) {
    if (size_ + tensor.values() * history_ > kMostValues) {
      throw InputError(
          fmt::format("the observation times network.history has more than the limit of {} values",
                      with_commas(kMostValues)));
    }
    Shape shape = shape_of(tensor);
    Scaling& scaling = scalings_.emplace_back(
        Scaling{std::vector<float>(shape.channels), std::vector(shape.channels, tensor.scale)});
    for (int c = 0; tensor.type == DataType::float32 && c < shape.channels; ++c, ++float_channels) {
      if (float_channels < settings.input_mean.size())
        scaling.mean[c] = static_cast<float>(settings.input_mean[float_channels]);
      if (float_channels < settings.input_scale.size())
        scaling.scale[c] *= static_cast<float>(settings.input_scale[float_channels]);
    }
    shape.channels = history_ * (shape.channels + (action_history_ && shapes_.empty() ? 1 : 0));
    shapes_.push_back(shape);
    size_ += shape.size();
  }
  for (const size_t given : {settings.input_mean.size(), settings.input_scale.size()}) {
    if (given == 0 || given == float_channels) continue;
    throw InputError(
        fmt::format("network.input_mean and network.input_scale must be empty, or have an entry "
                    "for each of the observation's {} float channels",
                    float_channels));
  }
}

void InputLayout::write(std::span<const Moment> oldest_first, float* row) const {
  size_t offset = 0;
  float* out = row;
  for (size_t i = 0; i < shapes_.size(); ++i) {
    const TensorSpec& tensor = spaces_.observation[i];
    const auto copy = tensor.type == DataType::uint8 ? interleave<uint8_t> : interleave<float>;
    copy(oldest_first, offset, shape_of(tensor), scalings_[i], shapes_[i].channels, out);
    offset += tensor.bytes();
    out += shapes_[i].size();
  }
  if (!action_history_) return;
  for (int pixel = 0; pixel < shapes_[0].pixels(); ++pixel) {
    float* plane = row + (pixel + 1) * shapes_[0].channels - history_;
    for (const Moment& moment : oldest_first) {
      *plane++ = (static_cast<float>(moment.action) + 1) / static_cast<float>(spaces_.actions);
    }
  }
}

FrameHistory::FrameHistory(const InputLayout& layout)
    : layout_(&layout),
      frames_(layout.history() * layout.frame_bytes()),
      actions_(layout.history()) {}

void FrameHistory::push(std::span<const uint8_t> frame, int action) {
  const int64_t slot = count_++ % layout_->history();
  std::ranges::copy(frame, frames_.data() + slot * frame.size());
  actions_[slot] = action;
}

void FrameHistory::restore(const Stored& stored) {
  require_stored(stored.actions.size() == actions_.size() &&
                     stored.frames.size() == frames_.size() && stored.count > 0 &&
                     is_count(stored.count),
                 "a game's frames");
  frames_ = stored.frames;
  actions_ = stored.actions;
  count_ = stored.count;
}

void FrameHistory::write(float* row) const {
  thread_local std::vector<InputLayout::Moment> moments;
  const int history = layout_->history();
  moments.assign(history, {});
  for (int64_t i = std::max<int64_t>(count_ - history, 0); i < count_; ++i) {
    moments[i - count_ + history] = {frames_.data() + i % history * layout_->frame_bytes(),
                                     actions_[i % history]};
  }
  layout_->write(moments, row);
}

}  // namespace muzero
