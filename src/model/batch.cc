#include "model/batch.h"

#include <algorithm>
#include <stdexcept>

#include "core/buffer.h"
#include "model/model_spec.h"

namespace muzero {

Batch::Batch(const ModelSpec& spec, int rows, int moves, std::span<uint8_t> frame_memory)
    : rows_(rows),
      moves_(moves),
      frames_(frame_memory),
      observation_bytes_(spec.input.history() * spec.input.frame_bytes()),
      details_size_(spec.input.history() + 3),
      frame_details_(keeps_frames() ? details_size_ * rows * observations_per_row(spec, moves) : 0),
      writes_floats_(!keeps_frames()) {
  for (const Column& column : spec.columns) {
    const bool in_frames = keeps_frames() && columns() == spec.next_observation_column;
    const size_t width = column.width;
    const size_t size = in_frames ? 0 : width * rows * spec.entries(column.per, moves);
    arrays_.push_back({column.name, width, size, std::vector<float>(size + FloatBuffer::kSlack)});
  }
}

int Batch::observations_per_row(const ModelSpec& spec, int moves) {
  return 1 + (spec.next_observation_column ? moves : 0);
}

size_t Batch::frame_memory_size(const ModelSpec& spec, int rows, int moves) {
  return spec.input.frame_bytes() * spec.input.history() * rows * observations_per_row(spec, moves);
}

void Batch::keep_frames(const InputLayout& layout,
                        std::span<const InputLayout::Moment> oldest_first,
                        const Augmentation& augmentation, size_t observation, size_t row) {
  const size_t entry = observation * rows_ + row;
  float* details = &frame_details_[entry * details_size_];
  layout.copy(oldest_first, &frames_[entry * observation_bytes_], details);
  details += oldest_first.size();
  details[0] = static_cast<float>(augmentation.down);
  details[1] = static_cast<float>(augmentation.across);
  details[2] = augmentation.brightness;
}

std::span<const float> Batch::column(const std::string& name) const {
  const auto found = std::ranges::find(arrays_, name, &Array::name);
  if (found == arrays_.end()) throw std::logic_error("a batch has no column " + name);
  return {found->values.data(), found->size};
}

}  // namespace muzero
