// Layer norm, four rows at a time. kernels.cc includes this once for each target.

/// A number for each of four rows.
struct PerRow {
  explicit PerRow(Four numbers) { hn::StoreU(numbers, kFourTag, values.data()); }
  Vector operator[](int row) const { return all(values[row]); }

  std::array<float, 4> values;
};

struct Moments {
  PerRow mean, inverse_deviation;

  Vector normalize(Vector x, int row) const { return (x - mean[row]) * inverse_deviation[row]; }
};

HWY_INLINE Moments moments_of(const FourRows& rows) {
  const Four share = hn::Set(kFourTag, 1 / static_cast<float>(rows.size));
  const PerRow mean(rows.reduce(0, kAdd) * share);
  const Four squares = rows.reduce(0, kAdd, [&](Vector x, int row, int /*at*/) HWY_ATTR {
    return (x - mean[row]) * (x - mean[row]);
  });
  const Four variance = hn::MulAdd(squares, share, hn::Set(kFourTag, kNormEpsilon));
  return {mean, PerRow(hn::Set(kFourTag, 1) / hn::Sqrt(variance))};
}

/// Calls visit(offset in a row, first channel, channels left) for each vector of each pixel.
template <class Visit>
HWY_INLINE void for_each_vector(const NormRows& norm, const Visit& visit) {
  const int size = norm.size, channels = norm.channels;
  for (int pixel = 0; pixel < size; pixel += channels) {
    int c = 0;
    for (; c + kLanes <= channels; c += kLanes) visit(pixel + c, c, kLanes);
    if (c < channels) visit(pixel + c, c, channels - c);
  }
}

void layer_norm(const NormRows& given, float slope, const float* in, float* out) {
  const NormRows norm = given;
  for (int first = 0; first < norm.rows; first += 4) {
    const FourRows rows(in, first, norm.rows, norm.size);
    const Moments moments = moments_of(rows);
    for (int r = 0; r < rows.count; ++r) {
      const Vector mean = moments.mean[r], inverse = moments.inverse_deviation[r];
      const float* from = in + rows.starts[r];
      float* to = out + rows.starts[r];
      for_each_vector(norm, [&](int at, int c, int left) HWY_ATTR __attribute__((always_inline)) {
        const Vector scaled = hn::MulAdd((load(from + at) - mean) * inverse, load(norm.scale + c),
                                         load(norm.shift + c));
        store_first(rectify(scaled, all(slope)), left, to + at);
      });
    }
  }
}

void layer_norm_gradient(const NormRows& given, const float* in, const float* out_gradient,
                         float* in_gradient, float* scale_gradient, float* shift_gradient) {
  const NormRows norm = given;
  const Four share = hn::Set(kFourTag, 1 / static_cast<float>(norm.size));
  for (int first = 0; first < norm.rows; first += 4) {
    const FourRows rows(in, first, norm.rows, norm.size);
    const Moments moments = moments_of(rows);
    Vector gradients[4] = {all(0), all(0), all(0), all(0)};
    Vector products[4] = {all(0), all(0), all(0), all(0)};
    for_each_vector(norm, [&](int at, int c, int left) HWY_ATTR __attribute__((always_inline)) {
      const Vector scale = keep_first(load(norm.scale + c), left, 0);
      Vector of_scale = load(scale_gradient + c), of_shift = load(shift_gradient + c);
      HWY_UNROLL(4)
      for (int r = 0; r < 4; ++r) {
        if (r == rows.count) break;
        const Vector gradient = keep_first(load(out_gradient + rows.starts[r] + at), left, 0);
        const Vector product =
            gradient * keep_first(moments.normalize(load(in + rows.starts[r] + at), r), left, 0);
        gradients[r] = hn::MulAdd(gradient, scale, gradients[r]);
        products[r] = hn::MulAdd(product, scale, products[r]);
        of_scale = of_scale + product;
        of_shift = of_shift + gradient;
      }
      store_first(of_scale, left, scale_gradient + c);
      store_first(of_shift, left, shift_gradient + c);
    });
    const PerRow mean_gradients(sum_each(gradients) * share);
    const PerRow mean_products(sum_each(products) * share);
    for (int r = 0; r < rows.count; ++r) {
      const Vector mean = moments.mean[r], inverse = moments.inverse_deviation[r];
      const Vector mean_gradient = mean_gradients[r], slope = mean_products[r] * inverse;
      const ptrdiff_t start = rows.starts[r];
      for_each_vector(norm, [&](int at, int c, int left) HWY_ATTR __attribute__((always_inline)) {
        const Vector own =
            hn::MulSub(load(out_gradient + start + at), load(norm.scale + c), mean_gradient);
        const Vector residual = hn::NegMulAdd(load(in + start + at) - mean, slope, own);
        store_first(hn::MulAdd(residual, inverse, load(in_gradient + start + at)), left,
                    in_gradient + start + at);
      });
    }
  }
}
