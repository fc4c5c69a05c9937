#include "model/input.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

/// What `interleave` does for images of one pixel, in a loop that the compiler can vectorise.
template <class T>
void copy_vectors(std::span<const InputLayout::Moment> moments, const uint8_t* padding,
                  size_t offset, const InputLayout::Scaling& scaling, float* __restrict out) {
  const size_t size = scaling.mean.size();
  for (const InputLayout::Moment& moment : moments) {
    const uint8_t* frame = moment.frame != nullptr ? moment.frame : padding;
    for (size_t i = 0; i < size; ++i) {
      T value{};
      if (frame != nullptr) std::memcpy(&value, frame + offset + sizeof(T) * i, sizeof(T));
      out[i] = scaling.scale[i] * (static_cast<float>(value) - scaling.mean[i]);
    }
    out += size;
  }
}

/// Scales the frames and stacks them along the channels. It works on a few pixels at a time, so
/// that the output is written in order.
template <class T>
void interleave(std::span<const InputLayout::Moment> moments, const uint8_t* padding, size_t offset,
                const InputLayout::Stack& stack, const InputLayout::Scaling& scaling,
                int out_channels, float* out) {
  const Shape& image = stack.image;
  if (image.pixels() == 1) {
    copy_vectors<T>(moments, padding, offset, scaling, out);
    return;
  }
  constexpr int kPixelsAtOnce = 64;
  for (int first = 0; first < image.pixels(); first += kPixelsAtOnce) {
    const int last = std::min(first + kPixelsAtOnce, image.pixels());
    float* plane = out;
    for (const InputLayout::Moment& moment : moments) {
      const uint8_t* frame = moment.frame != nullptr ? moment.frame : padding;
      for (int layer = 0; layer < stack.images; ++layer) {
        const float* means = &scaling.mean[layer * image.channels];
        const float* scales = &scaling.scale[layer * image.channels];
        const size_t start = offset + sizeof(T) * layer * image.size();
        for (int channel = 0; channel < image.channels; ++channel, ++plane) {
          const float mean = means[channel];
          const float scale = scales[channel];
          for (int pixel = first; pixel < last; ++pixel) {
            T value{};
            const size_t at = start + sizeof(T) * (pixel * image.channels + channel);
            if (frame != nullptr) std::memcpy(&value, frame + at, sizeof(T));
            plane[pixel * out_channels] = scale * (static_cast<float>(value) - mean);
          }
        }
      }
    }
  }
}

void subtract_next_frames(const Shape& shape, int frames, int frame_channels, float* values) {
  for (int pixel = 0; pixel < shape.pixels(); ++pixel, values += shape.channels) {
    for (int c = 0; c < (frames - 1) * frame_channels; ++c) values[c] -= values[c + frame_channels];
  }
}

/// Four frames of one byte a pixel are the usual input from a video game.
bool are_four_gray_frames(std::span<const InputLayout::Moment> moments, const TensorSpec& tensor,
                          const Shape& shape) {
  return moments.size() == 4 && moments[0].frame != nullptr && shape.channels == 4 &&
         tensor.type == DataType::uint8;
}

/// Does the work of `interleave` and `subtract_next_frames` in a loop that the compiler can
/// vectorise.
template <bool kTakesDifferences>
void write_four_gray_frames(std::span<const InputLayout::Moment> moments, size_t offset, int pixels,
                            float scale, float* __restrict out) {
  std::array<const uint8_t*, 4> frames{};
  for (size_t i = 0; i < frames.size(); ++i) frames[i] = moments[i].frame + offset;
  for (int pixel = 0; pixel < pixels; ++pixel, out += frames.size()) {
    for (size_t i = 0; i < frames.size(); ++i) {
      out[i] = scale * static_cast<float>(frames[i][pixel]);
      if (kTakesDifferences && i > 0) out[i - 1] -= out[i];
    }
  }
}

}  // namespace

InputLayout::Stack InputLayout::stack_of(const TensorSpec& tensor,
                                         const NetworkSettings& settings) {
  if (!tensor.name.empty() && tensor.name == settings.reshaped_input) {
    const std::vector<double>& given = settings.input_shape;
    const auto is_whole = [](double extent) { return extent == std::floor(extent); };
    if (given.size() != 3 || !std::ranges::all_of(given, is_whole) ||
        given[0] * given[1] * given[2] != static_cast<double>(tensor.values())) {
      throw InputError(
          fmt::format("network.input_shape must be a height, a width and channels that hold the {} "
                      "values of '{}'",
                      tensor.values(), tensor.name));
    }
    return {1,
            {static_cast<int>(given[0]), static_cast<int>(given[1]), static_cast<int>(given[2])}};
  }
  const std::vector<int>& axes = tensor.shape;
  if (axes.size() == 2) return {1, {axes[0], axes[1], 1}};
  if (axes.size() == 3) return {1, {axes[0], axes[1], axes[2]}};
  if (axes.size() != 4 || !settings.stacked_images)
    return {1, {1, 1, static_cast<int>(tensor.values())}};
  const bool channels_first = axes[1] < std::min(axes[2], axes[3]);
  if (channels_first) return {axes[0] * axes[1], {axes[2], axes[3], 1}};
  return {axes[0], {axes[1], axes[2], axes[3]}};
}

InputLayout::InputLayout(const Spaces& spaces, const NetworkSettings& settings)
    : spaces_(spaces),
      history_(settings.history),
      takes_differences_(settings.history_differences),
      action_history_(settings.action_history),
      pads_with_first_frame_(settings.history_padding == HistoryPadding::first_frame) {
  if (const std::string& name = settings.reshaped_input;
      !name.empty() && std::ranges::count(spaces.observation, name, &TensorSpec::name) == 0) {
    throw InputError(fmt::format("network.reshaped_input: the observation has no '{}'", name));
  }
  size_t float_channels = 0;
  for (const TensorSpec& tensor : spaces.observation) {
    if (size_ + tensor.values() * history_ > size_t{kMostValues}) {
      throw InputError(
          fmt::format("the observation times network.history has more than the limit of {} values",
                      with_commas(kMostValues)));
    }
    Shape shape = stacks_.emplace_back(stack_of(tensor, settings)).shape();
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

const uint8_t* InputLayout::padding_for(std::span<const Moment> oldest_first) const {
  const auto has_frame = [](const Moment& moment) { return moment.frame != nullptr; };
  const auto first = std::ranges::find_if(oldest_first, has_frame);
  return pads_with_first_frame_ && first != oldest_first.end() ? first->frame : nullptr;
}

void InputLayout::copy(std::span<const Moment> oldest_first, uint8_t* frames,
                       float* actions) const {
  const uint8_t* padding = padding_for(oldest_first);
  for (const Moment& moment : oldest_first) {
    const uint8_t* frame = moment.frame != nullptr ? moment.frame : padding;
    frames = frame != nullptr ? std::copy_n(frame, frame_bytes(), frames)
                              : std::fill_n(frames, frame_bytes(), 0);
    *actions++ = static_cast<float>(moment.action);
  }
}

void InputLayout::write(std::span<const Moment> oldest_first, float* row) const {
  const uint8_t* padding = padding_for(oldest_first);
  size_t offset = 0;
  float* out = row;
  for (size_t i = 0; i < shapes_.size(); ++i) {
    const TensorSpec& tensor = spaces_.observation[i];
    if (are_four_gray_frames(oldest_first, tensor, shapes_[i])) {
      const auto convert =
          takes_differences_ ? write_four_gray_frames<true> : write_four_gray_frames<false>;
      convert(oldest_first, offset, shapes_[i].pixels(), tensor.scale, out);
    } else {
      const auto convert = tensor.type == DataType::uint8 ? interleave<uint8_t> : interleave<float>;
      convert(oldest_first, padding, offset, stacks_[i], scalings_[i], shapes_[i].channels, out);
      if (takes_differences_)
        subtract_next_frames(shapes_[i], history_, stacks_[i].shape().channels, out);
    }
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
