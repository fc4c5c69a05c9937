#pragma once

#include <optional>
#include <span>

#include "model/graph.h"
#include "simd/matrix.h"

namespace muzero {

/// The tile that costs least for this layer. There is none if direct convolution is cheaper, or if
/// the layer is of another kind.
std::optional<WinogradTile> choose_winograd_tile(const Node& node, int in_channels);

/// Whether images with that many channels can be written from tiles.
bool fills_vectors(int channels);

/// One call of a layer in training: its input, and the gradient of its output.
struct LayerCall {
  int rows;
  const float* in;
  const float* out_gradient;
};

/// A 3×3 convolution with a padding of 1, computed on Winograd tiles.
class WinogradConvolution {
 public:
  /// `cold` says that the weights will have left the cache between uses. The first
  /// `gradient_channels` of the input can be given a gradient.
  WinogradConvolution(const Kernels& kernels, const Shape& in, const Shape& out, WinogradTile tile,
                      bool cold, int gradient_channels = 0);

  /// Transforms and packs the weights, which lie as [output][tap][stored_channels], each times its
  /// output channel's scale if there are any.
  void load(const float* weights, int stored_channels, const float* scales = nullptr);

  int tiles_per_image() const;
  /// How many tiles to run at a time.
  int block() const;
  /// Runs `count` tiles, which are numbered through the images of a batch.
  void run(int first, int count, const float* in, Epilogue epilogue, float* out) const;
  void add_input_gradient(int first, int count, const float* out_gradient,
                          float* in_gradient) const;
  void add_weight_gradients(std::span<const LayerCall> calls, float* sum) const;

 private:
  /// Where a block of tiles lies, for an array of that shape.
  Tiles tiles_of(TileArray array, const Shape& shape, int first, int count) const;
  /// Transforms `from`, multiplies each plane by its matrix, and transforms the products to `to`.
  void convolve(const float* from, Tiles from_tiles, const PackedMatrices& matrices, Tiles to_tiles,
                Epilogue epilogue, float* to) const;
  void add_transformed_gradients(Tiles transformed, float* sum) const;
  template <class WeightAt>
  void pack(PackedMatrices& matrices, int depth, int columns, const WeightAt& weight_at) const;

  /// A place in a transformed tile, and the matrix that it is multiplied by.
  struct Position {
    int plane, matrix;
  };

  const Kernels* kernels_;
  Shape in_, out_;
  WinogradTile tile_;
  int gradient_channels_;
  std::vector<Position> positions_;  // by matrix, so that each is read from memory once
  PackedMatrices forward_, backward_;
  FloatBuffer zeros_;
};

}  // namespace muzero
