#include "model/safetensors.h"

#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "core/text.h"

namespace muzero {
namespace {

using Json = nlohmann::json;
constexpr const char* kMetadataKey = "__metadata__";

}  // namespace

std::string to_safetensors(const WeightLayout& layout, const Weights& weights,
                           const Metadata& metadata) {
  Json header{{kMetadataKey, metadata}};
  for (const TensorInfo& tensor : layout.tensors) {
    const int64_t first = tensor.offset + (tensor.trainable() ? 0 : layout.parameters);
    header[tensor.name] = {{"dtype", "F32"},
                           {"shape", tensor.shape},
                           {"data_offsets", {4 * first, 4 * (first + tensor.size())}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  ByteWriter writer;
  writer(text);
  return std::string(writer.bytes())
      .append(bytes_of(weights.parameters))
      .append(bytes_of(weights.statistics));
}

SafetensorsFile::SafetensorsFile(std::string bytes, Path path)
    : path_(std::move(path)), data_(std::move(bytes)) {
  std::string text;
  try {
    text = ByteReader(data_).next<std::string>();
  } catch (const Error&) {
    fail("it is not a safetensors file, or it was cut short");
  }
  data_.erase(0, sizeof(uint64_t) + text.size());
  try {
    const Json header = Json::parse(text);
    for (const auto& [name, entry] : header.items()) {
      if (name == kMetadataKey) {
        entry.get_to(metadata_);
      } else {
        const Json& offsets = entry.at("data_offsets");
        entries_[name] = {entry.at("dtype"), entry.at("shape"), offsets.at(0), offsets.at(1)};
      }
    }
  } catch (const Json::exception& error) {
    fail(fmt::format("its header is damaged: {}", error.what()));
  }
}

Weights SafetensorsFile::weights(const WeightLayout& layout) const {
  for (const TensorInfo& tensor : layout.tensors) {
    const auto found = entries_.find(tensor.name);
    if (found == entries_.end()) fail(fmt::format("it lacks the network's tensor {}", tensor.name));
    const Entry& entry = found->second;
    if (entry.type != "F32" || entry.shape != tensor.shape) {
      fail(fmt::format("{} is {} {}, and the network needs F32 {}", tensor.name, entry.type,
                       Json(entry.shape).dump(), Json(tensor.shape).dump()));
    }
    if (entry.begin > entry.end || entry.end > data_.size() ||
        entry.end - entry.begin != sizeof(float) * tensor.size()) {
      fail(fmt::format("it was cut short, or is damaged, at {}", tensor.name));
    }
  }
  if (entries_.size() != layout.tensors.size()) {
    fail(fmt::format("it has {} tensors, and the network {}", entries_.size(),
                     layout.tensors.size()));
  }
  Weights weights{std::vector<float>(layout.parameters), std::vector<float>(layout.statistics)};
  for (const TensorInfo& tensor : layout.tensors) {
    const Entry& entry = entries_.at(tensor.name);
    std::memcpy(weights.at(tensor), data_.data() + entry.begin, entry.end - entry.begin);
  }
  return weights;
}

void SafetensorsFile::fail(const std::string& problem) const {
  throw InputError(fmt::format("cannot use {}: {}", path_.string(), problem));
}

}  // namespace muzero
