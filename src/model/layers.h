#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace muzero {

enum class Norm : uint8_t { none, batch, layer };
inline constexpr std::array kNormNames{"none", "batch", "layer"};

enum class Activation : uint8_t { none, relu, leaky_relu, tanh };
inline constexpr std::array kActivationNames{"none", "relu", "leaky_relu", "tanh"};

/// Muon treats a matrix specially. A buffer is stored, and not trained.
enum class TensorKind : uint8_t { parameter, matrix, buffer };
inline constexpr std::array kTensorKindNames{"parameter", "matrix", "buffer"};

/// A tensor of one of the user's PyTorch modules.
struct ModuleTensor {
  std::string name;
  std::vector<int64_t> shape;
  TensorKind kind = TensorKind::parameter;

  bool operator==(const ModuleTensor&) const = default;
};

/// A layer as the user describes it; docs/networks.md explains the keys.
struct Layer {
  std::string type = "dense";
  std::optional<int> units, kernel, stride, padding, repeat, heads;
  std::optional<Norm> norm;
  std::optional<Activation> activation;
  std::optional<double> slope;
  std::optional<bool> bias;
  std::string name;
  std::vector<std::string> from;
  /// For a module layer, these are its output shape, as [size] or [height, width, channels], and
  /// its tensors.
  std::vector<int64_t> shape;
  std::vector<ModuleTensor> tensors;
};
using Layers = std::vector<Layer>;

class GraphBuilder;

/// What a layer's `type` stands for: the keys that it takes, and the operations that it becomes.
struct LayerType {
  std::string name;
  /// The keys that it takes besides `type`, `name` and `from`, which every layer takes.
  std::vector<std::string> keys;
  /// Appends the operations that read the nodes `sources`, and returns the last one.
  int (*build)(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources);
  /// Whether it reads several nodes. If not, `sources` has one entry.
  bool joins = false;
};

/// Each file in layers/ calls this as it is loaded. It always returns true.
bool register_layer(LayerType type);
const std::map<std::string, LayerType>& layer_types();

}  // namespace muzero
