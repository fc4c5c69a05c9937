// Winograd transforms for 3 × 3 convolutions. kernels.cc includes this once for each target.

/// Σ coefficients[i] × values[i]. Once unrolled, the coefficients are constants and zeros vanish.
template <int kCount>
HWY_INLINE Vector combine(const TileMatrix::Row& coefficients, const Vector (&values)[kCount]) {
  Vector sum = all(0);
  bool started = false;
  HWY_UNROLL(11)
  for (int i = 0; i < kCount; ++i) {
    const auto factor = static_cast<float>(coefficients[i]);
    if (factor == 0) continue;
    if (factor == 1) {
      sum = started ? sum + values[i] : values[i];
    } else if (factor == -1) {
      sum = sum - values[i];
    } else {
      sum = started ? hn::MulAdd(values[i], all(factor), sum) : values[i] * all(factor);
    }
    started = true;
  }
  return sum;
}

/// One of a convolution's three arrays, as one kind of tile sees it.
template <size_t kTileIndex, TileArray kArray>
struct Transform {
  static constexpr WinogradTile kTile = kWinogradTiles[kTileIndex];
  static constexpr WinogradMatrices kMatrices{kTile};
  /// From a tile's pixels to its planes, and back.
  static constexpr TileMatrix kToPlanes = kArray == TileArray::input ? kMatrices.input
                                          : kArray == TileArray::filter
                                              ? kMatrices.filter
                                              : kMatrices.output.transposed();
  static constexpr TileMatrix kToPixels = kToPlanes.transposed();
  static constexpr int kPixels = kToPlanes.columns;
  static constexpr int kPlanes = kToPlanes.rows;
  /// How far apart tiles lie, and how far the first starts outside its image.
  static constexpr int kStep = kArray == TileArray::input ? kTile.size * kTile.stride : kPixels;
  static constexpr int kPadding = kArray == TileArray::input ? 1 : 0;
};

/// Where a tile lies in its image, and which of its rows and columns are inside.
struct TilePlace {
  TilePlace(const Tiles& tiles, int tile, int pixels, int step, int padding) {
    const int across = (tiles.width + step - 1) / step;
    const int down = (tiles.height + step - 1) / step;
    const int top = tile / across % down * step - padding;
    const int left = tile % across * step - padding;
    image = tile / (across * down);
    corner = (ptrdiff_t{top} * tiles.width + left) * tiles.channels;
    first_x = std::max(-left, 0);
    first_y = std::max(-top, 0);
    end_x = std::min(pixels, tiles.width - left);
    end_y = std::min(pixels, tiles.height - top);
  }

  ptrdiff_t image, corner;  // the corner is an offset from the image's start
  int first_x, end_x, first_y, end_y;
};

/// The distance to the next tile, in floats. A transform's strides defeat the processor's own
/// prefetching, so it prefetches the next tile while it works on this one.
template <class T>
ptrdiff_t distance_to_next(const Tiles& tiles, int t, const TilePlace& place) {
  const TilePlace next(tiles, tiles.first + t + 1, T::kPixels, T::kStep, T::kPadding);
  const ptrdiff_t image_size = ptrdiff_t{tiles.height} * tiles.width * tiles.channels;
  return (next.image - place.image) * image_size + next.corner - place.corner;
}

template <class T>
void to_planes(const float* images, const float* zeros, const Tiles& tiles) {
  const int channels = tiles.channels;
  const ptrdiff_t plane_stride = tiles.plane_stride;
  const ptrdiff_t line = ptrdiff_t{tiles.width} * channels;
  for (int t = 0; t < tiles.count; ++t) {
    const TilePlace place(tiles, tiles.first + t, T::kPixels, T::kStep, T::kPadding);
    const ptrdiff_t corner = place.image * tiles.height * line + place.corner;
    const ptrdiff_t to_next = distance_to_next<T>(tiles, t, place);
    const float* pixels[T::kPixels][T::kPixels];
    for (int x = place.first_x; x < place.end_x; ++x) {
      for (int y = 0; y < T::kPixels; ++y) {
        const bool inside = y >= place.first_y && y < place.end_y;
        pixels[x][y] = inside ? images + (corner + y * line + ptrdiff_t{x} * channels) : zeros;
      }
    }
    // Columns outside the image stay zero. On NEON, `= {}` would leave a vector uninitialised.
    Vector half[T::kPlanes][T::kPixels];
    if (place.end_x - place.first_x < T::kPixels) {
      for (auto& row : half) {
        for (Vector& value : row) value = all(0);
      }
    }
    for (int c = 0; c < channels; c += kLanes) {
      for (int x = place.first_x; x < place.end_x; ++x) {
        Vector column[T::kPixels];
        HWY_UNROLL(11)
        for (int y = 0; y < T::kPixels; ++y) {
          column[y] = load(pixels[x][y] + c);
          prefetch(pixels[x][y] + c, to_next);
        }
        HWY_UNROLL(11)
        for (int y = 0; y < T::kPlanes; ++y) half[y][x] = combine(T::kToPlanes.at[y], column);
      }
      float* out = tiles.planes + t * tiles.tile_stride + c;
      HWY_UNROLL(1)
      for (int y = 0; y < T::kPlanes; ++y) {
        HWY_UNROLL(11)
        for (int x = 0; x < T::kPlanes; ++x, out += plane_stride)
          store(combine(T::kToPlanes.at[x], half[y]), out);
      }
    }
  }
}

template <class T>
void to_pixels(const Tiles& tiles, const Epilogue& epilogue, float* images) {
  const int channels = tiles.channels;
  const ptrdiff_t plane_stride = tiles.plane_stride;
  const ptrdiff_t line = ptrdiff_t{tiles.width} * channels;
  const Vector slope = all(slope_of(epilogue.activation, epilogue.slope));
  for (int t = 0; t < tiles.count; ++t) {
    const TilePlace place(tiles, tiles.first + t, T::kPixels, T::kStep, T::kPadding);
    float* out = images + place.image * tiles.height * line;
    const ptrdiff_t to_next = distance_to_next<T>(tiles, t, place);
    const float* addend = epilogue.addend != nullptr ? epilogue.addend_of(place.image) : nullptr;
    for (int c = 0; c < channels; c += kLanes) {
      const float* in = tiles.planes + t * tiles.tile_stride + c;
      Vector half[T::kPixels][T::kPlanes];
      HWY_UNROLL(1)
      for (int x = 0; x < T::kPlanes; ++x) {
        Vector column[T::kPlanes];
        HWY_UNROLL(11)
        for (int y = 0; y < T::kPlanes; ++y) {
          column[y] = load(in + (y * T::kPlanes + x) * plane_stride);
          prefetch(in + (y * T::kPlanes + x) * plane_stride, tiles.tile_stride);
        }
        HWY_UNROLL(11)
        for (int y = 0; y < T::kPixels; ++y) half[y][x] = combine(T::kToPixels.at[y], column);
      }
      const Vector bias = load(epilogue.bias + c);
      for (int y = place.first_y; y < place.end_y; ++y) {
        ptrdiff_t at = place.corner + y * line + c;
        HWY_UNROLL(11)
        for (int x = 0; x < T::kPixels; ++x, at += channels) {
          if (x < T::kPadding && x < place.first_x) continue;
          if (x == place.end_x) break;
          Vector value = combine(T::kToPixels.at[x], half[y]) + bias;
          if (addend != nullptr) value = value + load(addend + at);
          store(rectify(value, slope), out + at);
          prefetch(out + at, to_next);
        }
      }
    }
    for (int y = 0; epilogue.activation == Activation::tanh && y < place.end_y; ++y) {
      activate(Activation::tanh, 0, static_cast<size_t>(place.end_x) * channels,
               out + place.corner + y * line);
    }
  }
}

struct TransformKernels {
  void (*to_planes)(const float*, const float*, const Tiles&);
  void (*to_pixels)(const Tiles&, const Epilogue&, float*);
};

template <TileArray kArray, size_t... kTileIndices>
constexpr auto transforms_of(std::index_sequence<kTileIndices...> /*unused*/) {
  return std::array{TransformKernels{to_planes<Transform<kTileIndices, kArray>>,
                                     to_pixels<Transform<kTileIndices, kArray>>}...};
}

const TransformKernels& transforms_for(const Tiles& tiles) {
  constexpr std::make_index_sequence<kWinogradTiles.size()> kAll;
  static constexpr std::array kByArray{transforms_of<TileArray::input>(kAll),
                                       transforms_of<TileArray::filter>(kAll),
                                       transforms_of<TileArray::output>(kAll)};
  return kByArray[static_cast<size_t>(tiles.array)]
                 [std::ranges::find(kWinogradTiles, tiles.tile) - kWinogradTiles.begin()];
}

void to_tiles(const float* images, const float* zeros, const Tiles& tiles) {
  transforms_for(tiles).to_planes(images, zeros, tiles);
}

void from_tiles(const Tiles& tiles, const Epilogue& epilogue, float* images) {
  transforms_for(tiles).to_pixels(tiles, epilogue, images);
}
