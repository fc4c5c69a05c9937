#pragma once

#include <map>

#include "core/files.h"
#include "model/weights.h"

namespace muzero {

using Metadata = std::map<std::string, std::string>;

/// The tensor bytes are the parameters and then the statistics, as Weights::sha256 hashes them.
std::string to_safetensors(const WeightLayout& layout, const Weights& weights,
                           const Metadata& metadata);

class SafetensorsFile {
 public:
  explicit SafetensorsFile(const Path& path) : SafetensorsFile(read_file(path), path) {}
  /// `path` only names the bytes in error messages.
  SafetensorsFile(std::string bytes, Path path);

  const Metadata& metadata() const { return metadata_; }
  /// Throws unless the file has exactly the layout's tensors, in float32.
  Weights weights(const WeightLayout& layout) const;

 private:
  struct Entry {
    std::string type;
    std::vector<int64_t> shape;
    uint64_t begin, end;
  };
  [[noreturn]] void fail(const std::string& problem) const;

  Path path_;
  std::string data_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

}  // namespace muzero
