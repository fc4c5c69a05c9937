// Batch norm's kernels, which work on each channel over many pixels. kernels.cc includes this once
// for each target.

HWY_INLINE void add_as_doubles(const std::array<float, kLanes>& terms, int count, double* sums) {
  // With a constant count, the compiler uses vectors.
  if (count >= kLanes) {
    for (int i = 0; i < kLanes; ++i) sums[i] += terms[i];
  } else {
    for (int i = 0; i < count; ++i) sums[i] += terms[i];
  }
}

void add_channel_sums(const Pixels& pixels, Centred a, Centred b, double* sums, double* products) {
  for (int c = 0; c < pixels.channels; c += kLanes) {
    const Vector a_centre = load(a.centres + c);
    const Vector b_centre = load(b.centres + c);
    Vector sum = all(0);
    Vector product = all(0);
    for (ptrdiff_t pixel = 0, at = c; pixel < pixels.count; ++pixel, at += pixels.channels) {
      const Vector centred = load(a.values + at) - a_centre;
      prefetch(b.values + at, pixels.count * pixels.channels);  // the caller's next pixels
      sum = sum + centred;
      product = hn::MulAdd(centred, load(b.values + at) - b_centre, product);
    }
    std::array<float, kLanes> own_sums, own_products;
    store(sum, own_sums.data());
    store(product, own_products.data());
    add_as_doubles(own_sums, pixels.channels - c, sums + c);
    add_as_doubles(own_products, pixels.channels - c, products + c);
  }
}

void scale_channels(const Pixels& pixels, Centred in, const float* scales, const float* shifts,
                    float* out) {
  const int channels = pixels.channels;
  for (ptrdiff_t first = 0; first < pixels.count * channels; first += channels) {
    for (int c = 0; c < channels; c += kLanes) {
      const Vector centred = load(in.values + first + c) - load(in.centres + c);
      store_first(hn::MulAdd(centred, load(scales + c), load(shifts + c)), channels - c,
                  out + first + c);
    }
  }
}

void batch_norm_gradient(const Pixels& pixels, Centred in, Centred out_gradient,
                         const float* slopes, const float* scales, bool accumulate,
                         float* in_gradient) {
  const int channels = pixels.channels;
  for (ptrdiff_t first = 0; first < pixels.count * channels; first += channels) {
    for (int c = 0; c < channels; c += kLanes) {
      const ptrdiff_t at = first + c;
      const Vector residual =
          hn::NegMulAdd(load(in.values + at) - load(in.centres + c), load(slopes + c),
                        load(out_gradient.values + at) - load(out_gradient.centres + c));
      const Vector before = accumulate ? load(in_gradient + at) : all(0);
      store_first(hn::MulAdd(residual, load(scales + c), before), channels - c, in_gradient + at);
    }
  }
}
