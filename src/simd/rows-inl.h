// Kernels that work along rows. kernels.cc includes this once for each target.

/// Sets out[i] = function(i) for each whole vector of `count` floats, and then for the rest.
template <class Function>
HWY_INLINE void write_vectors(size_t count, float* out, const Function& function) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(function(i), out + i);
  if (i < count) store_first(function(i), static_cast<ptrdiff_t>(count - i), out + i);
}

void activate(Activation activation, float slope, size_t count, float* values) {
  if (activation == Activation::tanh) {
    write_vectors(count, values,
                  [=](size_t i) HWY_ATTR { return hyperbolic_tangent(load(values + i)); });
  } else if (activation != Activation::none) {
    write_vectors(count, values,
                  [=](size_t i) HWY_ATTR { return rectify(load(values + i), all(slope)); });
  }
}

void activation_gradient(Activation activation, float slope, size_t count, const float* outputs,
                         float* gradients) {
  if (activation == Activation::tanh) {
    write_vectors(count, gradients, [=](size_t i) HWY_ATTR {
      return load(gradients + i) * hn::NegMulAdd(load(outputs + i), load(outputs + i), all(1));
    });
  } else if (activation != Activation::none) {
    write_vectors(count, gradients, [=](size_t i) HWY_ATTR {
      return load(gradients + i) * hn::IfThenElse(load(outputs + i) > all(0), all(1), all(slope));
    });
  }
}

/// Four rows of a matrix, from `first` on. Past the last row, that one is repeated.
struct FourRows {
  FourRows(const float* matrix, int first, int rows, int size)
      : matrix(matrix), size(size), count(std::min(4, rows - first)) {
    for (int r = 0; r < 4; ++r) starts[r] = ptrdiff_t{first + std::min(r, count - 1)} * size;
  }

  /// For each row, combines term(values, row, their offset in it) over the row.
  template <class Combine, class Term>
  HWY_INLINE Four reduce(float neutral, const Combine& combine, const Term& term) const {
    const int last = (size - 1) / kLanes * kLanes;
    const auto inside = hn::FirstN(kTag, size - last);
    Vector totals[4];
    HWY_UNROLL(4)
    for (int r = 0; r < 4; ++r)
      totals[r] =
          hn::IfThenElse(inside, term(load(matrix + starts[r] + last), r, last), all(neutral));
    for (int i = 0; i < last; i += kLanes) {
      HWY_UNROLL(4)
      for (int r = 0; r < 4; ++r)
        totals[r] = combine(totals[r], term(load(matrix + starts[r] + i), r, i));
    }
    return reduce_each(totals, combine);
  }
  template <class Combine>
  HWY_INLINE Four reduce(float neutral, const Combine& combine) const {
    return reduce(neutral, combine, [](Vector x, int /*row*/, int /*at*/) HWY_ATTR { return x; });
  }

  const float* matrix;
  int size, count;
  std::array<ptrdiff_t, 4> starts;
};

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

void squared_distances(int rows, int size, const float* a, const float* b, float* out) {
  for (int first = 0; first < rows; first += 4) {
    const FourRows four(a, first, rows, size);
    const Four sums = four.reduce(0, kAdd, [&](Vector x, int row, int at) HWY_ATTR {
      const Vector difference = x - load(b + four.starts[row] + at);
      return difference * difference;
    });
    hn::StoreN(sums, kFourTag, out + first, four.count);
  }
}

void add_scaled(size_t count, float factor, const float* in, bool accumulate, float* sum) {
  if (accumulate) {
    write_vectors(count, sum, [=](size_t i) HWY_ATTR {
      return hn::MulAdd(load(in + i), all(factor), load(sum + i));
    });
  } else {
    write_vectors(count, sum, [=](size_t i) HWY_ATTR { return load(in + i) * all(factor); });
  }
}

void add_rows(int rows, size_t size, const float* in, float* sum) {
  constexpr int kRowsAtOnce = 8;
  int first = 0;
  for (; first + kRowsAtOnce <= rows; first += kRowsAtOnce, in += kRowsAtOnce * size) {
    write_vectors(size, sum, [=](size_t i) HWY_ATTR {
      const auto pair = [&](size_t row) HWY_ATTR {
        return load(in + row * size + i) + load(in + (row + 1) * size + i);
      };
      return load(sum + i) + ((pair(0) + pair(2)) + (pair(4) + pair(6)));
    });
  }
  for (; first < rows; ++first, in += size)
    write_vectors(size, sum, [=](size_t i) HWY_ATTR { return load(sum + i) + load(in + i); });
}

void copy_rows(int rows, int size, const float* in, ptrdiff_t in_row, float* out,
               ptrdiff_t out_row) {
  for (int row = 0; row < rows; ++row, in += in_row, out += out_row) {
    write_vectors(size, out, [=](size_t i) HWY_ATTR {
      return load_first(in + i, size - static_cast<ptrdiff_t>(i));
    });
  }
}

float sum_of_squares(size_t count, const float* values) {
  return hn::ReduceSum(kTag, squares_of(values, static_cast<ptrdiff_t>(count)));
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
