// Layers for rows of entities, each of which is one pixel of an image.

#include "core/text.h"
#include "model/graph_builder.h"

namespace muzero {
namespace {

/// A transformer block: self-attention and then a hidden layer for each pixel. Each reads a layer
/// norm of its input, and is added to that input.
int build_attention(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  constexpr float kBranchGain = 0.3F;  // so that a deep stack keeps its scale
  constexpr int kMostPixels = 4096;
  const Shape in = graph.shape(sources[0]);
  const int heads = layer.heads.value_or(1);
  if (in.pixels() == 1 || in.pixels() > kMostPixels)
    graph.fail(fmt::format("it needs from 2 to {} pixels, and gets {}", kMostPixels, in.text()));
  if (in.channels % heads != 0)
    graph.fail(fmt::format("{} heads do not divide its {} channels", heads, in.channels));
  const auto for_each_pixel = [&](int source, int units, float gain) {
    return graph.linear(Op::conv, {.kernel = 1}, source, units, gain);
  };

  const int projected =
      for_each_pixel(graph.normalize(Op::layer_norm, sources[0]), 3 * in.channels, 1);
  const int attended =
      graph.append({.op = Op::attention, .inputs = {projected}, .shape = in, .heads = heads});
  const int mixed = graph.add({sources[0], for_each_pixel(attended, in.channels, kBranchGain)});

  const int hidden = graph.activate(
      for_each_pixel(graph.normalize(Op::layer_norm, mixed), layer.units.value_or(2 * in.channels),
                     gain_before(Activation::relu)),
      Activation::relu);
  return graph.add({mixed, for_each_pixel(hidden, in.channels, kBranchGain)});
}

/// Adds a learned vector to each pixel. They start at zero, so pixels differ only where that helps.
int build_position_embedding(GraphBuilder& graph, const Layer& /*layer*/,
                             const std::vector<int>& sources) {
  const Shape in = graph.shape(sources[0]);
  const int table = graph.linear(Op::dense, {.bias = false}, graph.constant(1), in.size(), 0);
  return graph.add({sources[0], graph.slice(table, 0, in)});
}

const bool kAttentionLayer =
    register_layer({"attention", {"heads", "units", "repeat"}, build_attention});
const bool kPositionEmbeddingLayer =
    register_layer({"position_embedding", {}, build_position_embedding});

}  // namespace
}  // namespace muzero
