#include "core/named_arrays.h"

#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "core/text.h"

namespace muzero {
namespace {

using Json = nlohmann::json;
constexpr const char* kMetadataKey = "__metadata__";

}  // namespace

void NamedArraysWriter::add(std::string name, std::string type, std::vector<int64_t> shape,
                            std::vector<std::string_view> pieces) {
  arrays_.push_back({std::move(name), std::move(type), std::move(shape), std::move(pieces)});
}

std::string NamedArraysWriter::bytes(const Metadata& metadata) const {
  Json header = Json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  size_t end = 0;
  for (const Array& array : arrays_) {
    const size_t begin = end;
    for (const std::string_view piece : array.pieces) end += piece.size();
    header[array.name] = {
        {"dtype", array.type}, {"shape", array.shape}, {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  ByteWriter start;
  start(text);
  std::string file = start.bytes();
  file.reserve(file.size() + end);
  for (const Array& array : arrays_) {
    for (const std::string_view piece : array.pieces) file += piece;
  }
  return file;
}

NamedArraysReader::NamedArraysReader(std::string_view file) {
  std::string text;
  try {
    text = ByteReader(file).next<std::string>();
  } catch (const Error&) {
    throw Error("it is not a safetensors file, or it was cut short");
  }
  const std::string_view data = file.substr(sizeof(uint64_t) + text.size());
  try {
    const Json header = Json::parse(text);
    for (const auto& [name, entry] : header.items()) {
      if (name == kMetadataKey) {
        entry.get_to(metadata_);
        continue;
      }
      const uint64_t begin = entry.at("data_offsets").at(0);
      const uint64_t end = entry.at("data_offsets").at(1);
      if (begin > end || end > data.size())
        throw Error(fmt::format("it was cut short, or is damaged, at {}", printable(name)));
      arrays_[name] = {entry.at("dtype"), entry.at("shape"), data.substr(begin, end - begin)};
    }
  } catch (const Json::exception& error) {
    throw Error(fmt::format("its header is damaged: {}", error.what()));
  }
}

const NamedArraysReader::Array* NamedArraysReader::find(const std::string& name) const {
  const auto found = arrays_.find(name);
  return found != arrays_.end() ? &found->second : nullptr;
}

}  // namespace muzero
