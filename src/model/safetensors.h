#pragma once

#include "core/files.h"
#include "core/named_arrays.h"
#include "model/weights.h"

namespace muzero {

/// The tensor bytes are the parameters and then the statistics, as Weights::sha256 hashes them.
std::string to_safetensors(const WeightLayout& layout, const Weights& weights,
                           const Metadata& metadata);

/// A file of weights.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const Path& path) : SafetensorsFile(read_file(path), path) {}
  /// `path` only names the bytes in error messages.
  SafetensorsFile(std::string bytes, Path path);
  SafetensorsFile(const SafetensorsFile&) = delete;
  SafetensorsFile& operator=(const SafetensorsFile&) = delete;

  const Metadata& metadata() const { return arrays_.metadata(); }
  /// Throws unless the file has exactly the layout's tensors, in float32.
  Weights weights(const WeightLayout& layout) const;

 private:
  NamedArraysReader read_header() const;
  [[noreturn]] void fail(const std::string& problem) const;

  Path path_;
  std::string bytes_;
  NamedArraysReader arrays_;
};

}  // namespace muzero
