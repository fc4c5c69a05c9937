#include "env/display.h"

#include <cstring>

#include "core/text.h"

namespace muzero {
namespace {

double value_at(const uint8_t* bytes, DataType type, size_t index) {
  if (type == DataType::uint8) return bytes[index];
  float value = 0;
  std::memcpy(&value, bytes + index * sizeof value, sizeof value);
  return value;
}

/// Formats a tensor with a line for each row, with the channels side by side.
std::string tensor_text(const uint8_t* bytes, const TensorSpec& tensor) {
  constexpr size_t kMaxValues = 1024;
  if (tensor.values() > kMaxValues) return fmt::format("  {} values\n", tensor.values());
  const size_t rows = tensor.shape.size() > 1 ? tensor.shape[0] : 1;
  const size_t channels = tensor.shape.size() > 2 ? tensor.shape.back() : 1;
  const size_t columns = tensor.values() / rows / channels;
  std::string text;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t channel = 0; channel < channels; ++channel) {
      text += channel > 0 ? "  |" : " ";
      for (size_t column = 0; column < columns; ++column) {
        const size_t index = (row * columns + column) * channels + channel;
        text += fmt::format(" {:.3g}", value_at(bytes, tensor.type, index));
      }
    }
    text += '\n';
  }
  return text;
}

}  // namespace

std::string action_text(int action, std::span<const float> action_vector, const Spaces& spaces) {
  if (action_vector.empty())
    return spaces.action_names.empty() ? fmt::to_string(action)
                                       : printable(spaces.action_names[action]);
  std::vector<std::string> numbers;
  for (const float number : scale_to_bounds(action_vector, spaces))
    numbers.push_back(fmt::format("{:.{}f}", number, numbers.size() < spaces.low.size() ? 2 : 0));
  return join(numbers);
}

std::string observation_text(std::span<const uint8_t> frame, const Spaces& spaces) {
  std::string text;
  for (const TensorSpec& tensor : spaces.observation) {
    text += fmt::format("{}:\n{}", tensor.name, tensor_text(frame.data(), tensor));
    frame = frame.subspan(tensor.bytes());
  }
  return text;
}

double default_moves_per_second(const Environment& environment, int game) {
  return environment.text(game).empty() ? 20 : 3;
}

}  // namespace muzero
