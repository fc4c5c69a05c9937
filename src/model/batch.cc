#include "model/batch.h"

#include <algorithm>
#include <stdexcept>

#include "core/buffer.h"
#include "model/model_spec.h"

namespace muzero {

Batch::Batch(const ModelSpec& spec, int rows, int moves) : rows_(rows), moves_(moves) {
  for (const Column& column : spec.columns) {
    const size_t width = column.width;
    const size_t size = width * rows * spec.entries(column.per, moves);
    arrays_.push_back({column.name, width, size, std::vector<float>(size + FloatBuffer::kSlack)});
  }
}

std::span<const float> Batch::column(const std::string& name) const {
  const auto found = std::ranges::find(arrays_, name, &Array::name);
  if (found == arrays_.end()) throw std::logic_error("a batch has no column " + name);
  return {found->values.data(), found->size};
}

}  // namespace muzero
