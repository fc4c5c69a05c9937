// Kernels that work along rows. kernels.cc includes this once for each target.

void activate(Activation activation, float slope, size_t count, float* values) {
  if (activation == Activation::none) return;
  for (auto left = static_cast<ptrdiff_t>(count); left > 0; left -= kLanes, values += kLanes) {
    const Vector x = load(values);
    store_first(activation == Activation::tanh ? hyperbolic_tangent(x) : rectify(x, all(slope)),
                left, values);
  }
}

void activation_gradient(Activation activation, float slope, size_t count, const float* outputs,
                         float* gradients) {
  if (activation == Activation::none) return;
  for (size_t i = 0; i < count; i += kLanes) {
    const Vector y = load(outputs + i);
    const Vector derivative = activation == Activation::tanh
                                  ? hn::NegMulAdd(y, y, all(1))
                                  : hn::IfThenElse(y > all(0), all(1), all(slope));
    store_first(load(gradients + i) * derivative, static_cast<ptrdiff_t>(count - i), gradients + i);
  }
}

struct Moments {
  Vector mean;
  Vector inverse_deviation;
};

HWY_INLINE Moments moments_of(const float* row, int size) {
  const Vector share = all(1 / static_cast<float>(size));
  Vector sum = all(0);
  for (int i = 0; i < size; i += kLanes) sum = sum + keep_first(load(row + i), size - i, 0);
  const Vector mean = hn::SumOfLanes(kTag, sum) * share;
  Vector squares = all(0);
  for (int i = 0; i < size; i += kLanes) {
    const Vector centred = keep_first(load(row + i) - mean, size - i, 0);
    squares = hn::MulAdd(centred, centred, squares);
  }
  return {mean,
          all(1) / hn::Sqrt(hn::MulAdd(hn::SumOfLanes(kTag, squares), share, all(kNormEpsilon)))};
}

void layer_norm(const NormRows& norm, const float* in, float* out) {
  for (int row = 0; row < norm.rows; ++row, in += norm.size, out += norm.size) {
    const auto [mean, inverse] = moments_of(in, norm.size);
    for (int pixel = 0; pixel < norm.size; pixel += norm.channels) {
      for (int c = 0; c < norm.channels; c += kLanes) {
        const Vector normalized = (load(in + pixel + c) - mean) * inverse;
        store_first(hn::MulAdd(normalized, load(norm.scale + c), load(norm.shift + c)),
                    norm.channels - c, out + pixel + c);
      }
    }
  }
}

void layer_norm_gradient(const NormRows& norm, const float* in, const float* out_gradient,
                         float* in_gradient, float* scale_gradient, float* shift_gradient) {
  const Vector share = all(1 / static_cast<float>(norm.size));
  for (ptrdiff_t row = 0; row < norm.rows; ++row) {
    const ptrdiff_t begin = row * norm.size;
    const auto [mean, inverse] = moments_of(in + begin, norm.size);
    Vector mean_gradient = all(0);
    Vector mean_product = all(0);
    for (ptrdiff_t pixel = begin; pixel < begin + norm.size; pixel += norm.channels) {
      for (int c = 0; c < norm.channels; c += kLanes) {
        const int left = norm.channels - c;
        const Vector normalized = keep_first((load(in + pixel + c) - mean) * inverse, left, 0);
        const Vector gradient = load(out_gradient + pixel + c);
        const Vector scaled = keep_first(gradient * load(norm.scale + c), left, 0);
        mean_gradient = mean_gradient + scaled;
        mean_product = hn::MulAdd(scaled, normalized, mean_product);
        store_first(hn::MulAdd(gradient, normalized, load(scale_gradient + c)), left,
                    scale_gradient + c);
        store_first(gradient + load(shift_gradient + c), left, shift_gradient + c);
      }
    }
    mean_gradient = hn::SumOfLanes(kTag, mean_gradient) * share;
    mean_product = hn::SumOfLanes(kTag, mean_product) * share;
    for (ptrdiff_t pixel = begin; pixel < begin + norm.size; pixel += norm.channels) {
      for (int c = 0; c < norm.channels; c += kLanes) {
        const ptrdiff_t at = pixel + c;
        const Vector normalized = (load(in + at) - mean) * inverse;
        const Vector own = hn::MulSub(load(out_gradient + at), load(norm.scale + c), mean_gradient);
        store_first(hn::MulAdd(hn::NegMulAdd(normalized, mean_product, own), inverse,
                               load(in_gradient + at)),
                    norm.channels - c, in_gradient + at);
      }
    }
  }
}

HWY_INLINE Vector greatest_of(const float* row, int size) {
  Vector top = all(-INFINITY);
  for (int i = 0; i < size; i += kLanes)
    top = hn::Max(top, keep_first(load(row + i), size - i, -INFINITY));
  return hn::MaxOfLanes(kTag, top);
}

void rescale(int rows, int size, const float* in, float* out) {
  for (int row = 0; row < rows; ++row, in += size, out += size) {
    Vector low = all(INFINITY);
    for (int i = 0; i < size; i += kLanes)
      low = hn::Min(low, keep_first(load(in + i), size - i, INFINITY));
    low = hn::MinOfLanes(kTag, low);
    const Vector factor = all(1) / hn::Max(greatest_of(in, size) - low, all(kLeastRescaleRange));
    for (int i = 0; i < size; i += kLanes)
      store_first((load(in + i) - low) * factor, size - i, out + i);
  }
}

// Each stage runs over all rows before the next, so that the rows' long chains overlap.
void softmax(int rows, int size, const float* logits, float* out, float* log_sums) {
  for (ptrdiff_t row = 0; row < rows; ++row)
    log_sums[row] = hn::GetLane(greatest_of(logits + row * size, size));
  constexpr int kRowsAtOnce = 32;
  std::array<float, kRowsAtOnce> sums;
  for (ptrdiff_t first = 0; first < rows; first += kRowsAtOnce) {
    const ptrdiff_t last = std::min<ptrdiff_t>(first + kRowsAtOnce, rows);
    for (ptrdiff_t row = first; row < last; ++row) {
      Vector sum = all(0);
      for (int i = 0; i < size; i += kLanes) {
        const Vector weight = clamped_exp(load(logits + row * size + i) - all(log_sums[row]));
        sum = sum + keep_first(weight, size - i, 0);
        store_first(weight, size - i, out + row * size + i);
      }
      sums[row - first] = hn::ReduceSum(kTag, sum);
    }
    for (ptrdiff_t row = first; row < last; ++row) {
      const float factor = 1 / sums[row - first];
      for (int i = 0; i < size; ++i) out[row * size + i] *= factor;
      log_sums[row] += std::log(sums[row - first]);
    }
  }
}

void mean_bin(int rows, int size, const float* logits, float* out) {
  for (ptrdiff_t row = 0; row < rows; ++row)
    out[row] = hn::GetLane(greatest_of(logits + row * size, size));
  const float middle = static_cast<float>(size - 1) / 2;
  for (int row = 0; row < rows; ++row, logits += size) {
    Vector sum = all(0);
    Vector moment = all(0);
    Vector place = hn::Iota(kTag, 0) - all(middle);
    for (int i = 0; i < size; i += kLanes, place = place + all(kLanes)) {
      const Vector weight = keep_first(clamped_exp(load(logits + i) - all(out[row])), size - i, 0);
      sum = sum + weight;
      moment = hn::MulAdd(weight, place, moment);
    }
    out[row] = hn::ReduceSum(kTag, moment) / hn::ReduceSum(kTag, sum);
  }
}

void softmax_mean(int rows, int size, const float* logits, const float* values, float* out) {
  for (ptrdiff_t row = 0; row < rows; ++row)
    out[row] = hn::GetLane(greatest_of(logits + row * size, size));
  for (int row = 0; row < rows; ++row, logits += size) {
    Vector sum = all(0);
    Vector moment = all(0);
    for (int i = 0; i < size; i += kLanes) {
      const Vector weight = keep_first(clamped_exp(load(logits + i) - all(out[row])), size - i, 0);
      sum = sum + weight;
      moment = hn::MulAdd(weight, keep_first(load(values + i), size - i, 0), moment);
    }
    out[row] = hn::ReduceSum(kTag, moment) / hn::ReduceSum(kTag, sum);
  }
}

void add_rows(int rows, size_t size, const float* in, float* sum) {
  constexpr int kRowsAtOnce = 16;
  for (int first = 0; first < rows; first += kRowsAtOnce) {
    const int last = std::min(first + kRowsAtOnce, rows);
    for (size_t i = 0; i < size; i += kLanes) {
      Vector total = load(sum + i);
      for (int row = first; row < last; ++row) total = total + load(in + row * size + i);
      store_first(total, static_cast<ptrdiff_t>(size - i), sum + i);
    }
  }
}

float sum_of_squares(size_t count, const float* values) {
  Vector sum = all(0);
  for (size_t i = 0; i < count; i += kLanes) {
    const Vector x = keep_first(load(values + i), static_cast<ptrdiff_t>(count - i), 0);
    sum = hn::MulAdd(x, x, sum);
  }
  return hn::ReduceSum(kTag, sum);
}

void optimize(const OptimizerStep& given, size_t count, const float* gradients, float* parameters,
              float* first_moment, float* second_moment) {
  const OptimizerStep step = given;
  for (size_t i = 0; i < count; i += kLanes) {
    const auto left = static_cast<ptrdiff_t>(count - i);
    const Vector weight = load(parameters + i);
    const Vector gradient =
        hn::MulAdd(weight, all(step.penalty), load(gradients + i) * all(step.gradient_factor));
    Vector change = hn::MulAdd(load(first_moment + i), all(step.beta1),
                               gradient * all(step.adam ? 1 - step.beta1 : 1));
    store_first(change, left, first_moment + i);
    if (step.adam) {
      const Vector second = hn::MulAdd(load(second_moment + i), all(step.beta2),
                                       gradient * gradient * all(1 - step.beta2));
      store_first(second, left, second_moment + i);
      change =
          change / hn::MulAdd(hn::Sqrt(second), all(step.second_correction), all(step.epsilon));
    }
    store_first(hn::NegMulAdd(change, all(step.rate), weight * all(step.shrink)), left,
                parameters + i);
  }
}
