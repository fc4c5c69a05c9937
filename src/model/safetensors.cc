#include "model/safetensors.h"

#include <fmt/ranges.h>

#include "core/bytes.h"
#include "core/text.h"

namespace muzero {

std::string to_safetensors(const WeightLayout& layout, const Weights& weights,
                           const Metadata& metadata) {
  NamedArraysWriter writer;
  for (const bool trainable : {true, false}) {
    for (const TensorInfo& tensor : layout.tensors) {
      if (tensor.trainable() != trainable) continue;
      const std::span values(weights.at(tensor), tensor.size());
      writer.add(tensor.name, "F32", tensor.shape, {bytes_of(values)});
    }
  }
  return writer.bytes(metadata);
}

SafetensorsFile::SafetensorsFile(std::string bytes, Path path)
    : path_(std::move(path)), bytes_(std::move(bytes)), arrays_(read_header()) {}

NamedArraysReader SafetensorsFile::read_header() const {
  try {
    return NamedArraysReader(bytes_);
  } catch (const Error& error) {
    fail(error.what());
  }
}

Weights SafetensorsFile::weights(const WeightLayout& layout) const {
  for (const TensorInfo& tensor : layout.tensors) {
    const NamedArraysReader::Array* array = arrays_.find(tensor.name);
    if (array == nullptr) fail(fmt::format("it lacks the network's tensor {}", tensor.name));
    if (array->type != "F32" || array->shape != tensor.shape) {
      fail(fmt::format("{} is {} [{}], and the network needs F32 [{}]", tensor.name, array->type,
                       fmt::join(array->shape, ","), fmt::join(tensor.shape, ",")));
    }
    if (array->bytes.size() != sizeof(float) * tensor.size())
      fail(fmt::format("it was cut short, or is damaged, at {}", tensor.name));
  }
  if (arrays_.arrays().size() != layout.tensors.size()) {
    fail(fmt::format("it has {} tensors, and the network {}", arrays_.arrays().size(),
                     layout.tensors.size()));
  }
  Weights weights{std::vector<float>(layout.parameters), std::vector<float>(layout.statistics)};
  for (const TensorInfo& tensor : layout.tensors) {
    const std::string_view bytes = arrays_.find(tensor.name)->bytes;
    std::memcpy(weights.at(tensor), bytes.data(), bytes.size());
  }
  return weights;
}

void SafetensorsFile::fail(const std::string& problem) const {
  throw InputError(fmt::format("cannot use {}: {}", path_.string(), problem));
}

}  // namespace muzero
