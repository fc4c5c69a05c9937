#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace muzero {

// The safetensors format: a JSON header with each array's name, type and shape, and then the bytes.

using Metadata = std::map<std::string, std::string>;

/// Builds a safetensors file in memory.
class NamedArraysWriter {
 public:
  /// `type` is a safetensors dtype, such as "F32". The array's bytes are those of `pieces` in turn,
  /// which must stay where they are until `bytes` is called.
  void add(std::string name, std::string type, std::vector<int64_t> shape,
           std::vector<std::string_view> pieces);
  /// The arrays lie in the order in which they were added.
  std::string bytes(const Metadata& metadata = {}) const;

 private:
  struct Array {
    std::string name, type;
    std::vector<int64_t> shape;
    std::vector<std::string_view> pieces;
  };
  std::vector<Array> arrays_;
};

/// Finds the arrays in a safetensors file, without copying them.
class NamedArraysReader {
 public:
  struct Array {
    std::string type;
    std::vector<int64_t> shape;
    std::string_view bytes;
  };

  /// `file` must outlive it. Throws an Error that says what is wrong with the file.
  explicit NamedArraysReader(std::string_view file);

  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Array>& arrays() const { return arrays_; }
  /// Null if there is none of that name.
  const Array* find(const std::string& name) const;

 private:
  Metadata metadata_;
  std::map<std::string, Array> arrays_;
};

}  // namespace muzero
