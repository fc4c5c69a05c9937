// Winograd transforms for 3 × 3 convolutions. kernels.cc includes this once for each target.

template <int kSize>
constexpr WinogradMatrices kMatrices(kSize);

/// Σ coefficients[i] × values[i]. Once unrolled, the coefficients are constants and zeros vanish.
template <int kCount>
HWY_INLINE Vector combine(const WinogradMatrices::Row& coefficients,
                          const Vector (&values)[kCount]) {
  Vector sum = all(0);
  bool started = false;
  HWY_UNROLL(7)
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

struct TilePlace {
  ptrdiff_t image;
  int top, left;
};

HWY_INLINE TilePlace place_of(const Tiles& tiles, int tile) {
  const int across = (tiles.width + tiles.size - 1) / tiles.size;
  const int down = (tiles.height + tiles.size - 1) / tiles.size;
  return {tile / (across * down), tile / across % down * tiles.size, tile % across * tiles.size};
}

template <int kSize>
void to_tiles_of_size(const float* images, const float* zeros, const Tiles& tiles) {
  constexpr int kSide = kSize + 2;
  const int channels = tiles.channels;
  const ptrdiff_t plane_stride = tiles.plane_stride;
  for (int t = 0; t < tiles.count; ++t) {
    const auto [image, top, left] = place_of(tiles, tiles.first + t);
    const float* pixels[kSide][kSide];
    for (int x = 0; x < kSide; ++x) {
      for (int y = 0; y < kSide; ++y) {
        const int row = top + y - 1, column = left + x - 1;
        const bool inside = row >= 0 && row < tiles.height && column >= 0 && column < tiles.width;
        pixels[x][y] =
            inside ? images + ((image * tiles.height + row) * tiles.width + column) * channels
                   : zeros;
      }
    }
    const int first_x = left == 0 ? 1 : 0;
    const int end_x = std::min(kSide, tiles.width - left + 1);
    // Columns outside the image stay zero. On NEON, `= {}` would leave a vector uninitialised.
    Vector half[kSide][kSide];
    for (auto& row : half) {
      for (Vector& value : row) value = all(0);
    }
    for (int c = 0; c < channels; c += kLanes) {
      for (int x = first_x; x < end_x; ++x) {
        Vector column[kSide];
        HWY_UNROLL(7)
        for (int y = 0; y < kSide; ++y) column[y] = load(pixels[x][y] + c);
        HWY_UNROLL(7)
        for (int y = 0; y < kSide; ++y) half[y][x] = combine(kMatrices<kSize>.input[y], column);
      }
      float* out = tiles.planes + static_cast<ptrdiff_t>(t) * channels + c;
      for (const auto& row : half) {
        HWY_UNROLL(7)
        for (int x = 0; x < kSide; ++x, out += plane_stride)
          store(combine(kMatrices<kSize>.input[x], row), out);
      }
    }
  }
}

template <int kSize>
void from_tiles_of_size(const Tiles& tiles, const Epilogue& epilogue, float* images) {
  constexpr int kSide = kSize + 2;
  const int channels = tiles.channels;
  const ptrdiff_t plane_stride = tiles.plane_stride;
  const Vector slope = all(slope_of(epilogue.activation, epilogue.slope));
  for (int t = 0; t < tiles.count; ++t) {
    const auto [image, top, left] = place_of(tiles, tiles.first + t);
    const int rows = std::min(kSize, tiles.height - top);
    const int columns = std::min(kSize, tiles.width - left);
    float* out = images + image * tiles.height * tiles.width * channels;
    const float* addend = epilogue.addend != nullptr ? epilogue.addend_of(image) : nullptr;
    for (int c = 0; c < channels; c += kLanes) {
      const float* in = tiles.planes + static_cast<ptrdiff_t>(t) * channels + c;
      Vector half[kSize][kSide];
      for (int x = 0; x < kSide; ++x) {
        Vector column[kSide];
        HWY_UNROLL(7)
        for (int y = 0; y < kSide; ++y) column[y] = load(in + (y * kSide + x) * plane_stride);
        HWY_UNROLL(5)
        for (int y = 0; y < kSize; ++y) half[y][x] = combine(kMatrices<kSize>.output[y], column);
      }
      const Vector bias = load(epilogue.bias + c);
      for (int y = 0; y < rows; ++y) {
        ptrdiff_t at = (static_cast<ptrdiff_t>(top + y) * tiles.width + left) * channels + c;
        HWY_UNROLL(5)
        for (int x = 0; x < kSize; ++x, at += channels) {
          if (x == columns) break;
          Vector value = combine(kMatrices<kSize>.output[x], half[y]) + bias;
          if (addend != nullptr) value = value + load(addend + at);
          store(rectify(value, slope), out + at);
        }
      }
    }
    for (int y = 0; epilogue.activation == Activation::tanh && y < rows; ++y) {
      activate(Activation::tanh, 0, static_cast<size_t>(columns) * channels,
               out + (static_cast<ptrdiff_t>(top + y) * tiles.width + left) * channels);
    }
  }
}

void to_tiles(const float* images, const float* zeros, const Tiles& tiles) {
  static constexpr std::array kBySize{to_tiles_of_size<2>, to_tiles_of_size<3>, to_tiles_of_size<4>,
                                      to_tiles_of_size<5>};
  kBySize[tiles.size - kSmallestTile](images, zeros, tiles);
}

void from_tiles(const Tiles& tiles, const Epilogue& epilogue, float* images) {
  static constexpr std::array kBySize{from_tiles_of_size<2>, from_tiles_of_size<3>,
                                      from_tiles_of_size<4>, from_tiles_of_size<5>};
  kBySize[tiles.size - kSmallestTile](tiles, epilogue, images);
}
