// Compares single kernels with plain loops in double precision.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/measuring.h"
#include "simd/matrix.h"
#include "simd/truncated_normal.h"

namespace muzero {
namespace {

class EachKernel : public testing::TestWithParam<const Kernels*> {};
INSTANTIATE_TEST_SUITE_P(Simd, EachKernel, testing::ValuesIn(supported_kernels()),
                         [](const auto& info) { return info.param->name; });

struct Matrix {
  /// Only `share` of its values are not zero.
  Matrix(int rows, int columns, int seed, double share = 1)
      : rows(rows), columns(columns), values(static_cast<size_t>(rows) * columns) {
    Random random(seed, Stream::check);
    for (float& value : all())
      value = random.uniform() < share ? static_cast<float>(random.normal()) : 0;
  }

  std::span<float> all() { return {values.data(), values.size()}; }
  float& at(ptrdiff_t row, int column) { return values.data()[row * columns + column]; }
  Rows<const float> in() const { return {values.data(), columns}; }
  Rows<float> out() { return {values.data(), columns}; }

  int rows, columns;
  FloatBuffer values;
};

/// How far `found` is from the dot product of a(k) and b(k), as a share of their lengths' product.
template <class A, class B>
double dot_error(double found, int depth, const A& a, const B& b) {
  double product = 0, a_squares = 0, b_squares = 0;
  for (int k = 0; k < depth; ++k) {
    product += double{a(k)} * b(k);
    a_squares += double{a(k)} * a(k);
    b_squares += double{b(k)} * b(k);
  }
  return std::abs(found - product) / std::max(std::sqrt(a_squares * b_squares), 1e-300);
}

double worst_product_error(const Kernels& kernels, Matrix& a, Matrix& b) {
  PackedMatrices packed(kernels, b.rows, b.columns, {});
  packed.load_rows(b.in());
  Matrix product(a.rows, b.columns, 9);
  packed.multiply(a.rows, a.in(), product.out());
  double worst = 0;
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < b.columns; ++j) {
      const double error = dot_error(
          product.at(i, j), b.rows, [&](int k) { return a.at(i, k); },
          [&](int k) { return b.at(k, j); });
      if (std::isnan(error)) return error;
      worst = std::max(worst, error);
    }
  }
  return worst;
}

constexpr double kFloat32Error = 1e-6;
constexpr double kInt16Error = 1e-4;

TEST_P(EachKernel, ProductsOfEveryShapeAndSparsityAreRight) {
  for (const auto& [rows, depth, columns] : {std::tuple(1, 33, 300),
                                             {2, 64, 70},
                                             {7, 5, 3},
                                             {9, 131, 1},
                                             {13, 200, 4},
                                             {17, 65, 21},
                                             {131, 47, 145}}) {
    for (const double share : {1.0, 0.2, 0.01}) {
      SCOPED_TRACE(testing::Message() << rows << "x" << depth << "x" << columns << " at " << share);
      Matrix a(rows, depth, 0, share), b(depth, columns, 1);
      EXPECT_LT(worst_product_error(*GetParam(), a, b), kFloat32Error);
      EXPECT_LT(worst_product_error(in_int16(*GetParam()), a, b), kInt16Error);
    }
  }
}

TEST_P(EachKernel, ARowsProductDoesNotDependOnItsPlaceInTheBatch) {
  // These rows fall into groups of every size that the kernels have.
  constexpr int kRows = 23, kDepth = 75;
  for (const Kernels* kernels : {GetParam(), &in_int16(*GetParam())}) {
    for (const int columns : {1, 3, 40}) {
      Matrix a(kRows, kDepth, 0), b(kDepth, columns, 1);
      Matrix together(kRows, columns, 2), alone(1, columns, 3);
      PackedMatrices packed(*kernels, kDepth, columns, {});
      packed.load_rows(b.in());
      packed.multiply(kRows, a.in(), together.out());
      for (int row = 0; row < kRows; ++row) {
        packed.multiply(1, &a.at(row, 0), alone.values.data());
        for (int j = 0; j < columns; ++j) ASSERT_EQ(alone.at(0, j), together.at(row, j)) << row;
      }
    }
  }
}

TEST_P(EachKernel, OuterProductsAreRightWhicheverSideIsSparse) {
  for (const auto& [a_share, b_share] : {std::pair(1.0, 1.0), {0.05, 1.0}, {1.0, 0.05}}) {
    for (const auto& [rows, uses_int16] :
         {std::pair(1, true), {75, true}, {2, false}, {75, false}}) {
      Matrix a(rows, 133, 0, a_share), b(rows, 150, 1, b_share), sum(133, 150, 2);
      OuterProducts work{rows, 133, 150, a.in(), b.in(), sum.out(), false, uses_int16};
      add_outer_products(*GetParam(), work);
      work.accumulate = true;
      add_outer_products(*GetParam(), work);
      for (int i = 0; i < 133 * 150; ++i) {
        ASSERT_LT(dot_error(
                      sum.all()[i] / 2, rows, [&](int k) { return a.at(k, i / 150); },
                      [&](int k) { return b.at(k, i % 150); }),
                  uses_int16 ? kInt16Error : kFloat32Error)
            << rows << " rows at " << a_share << " and " << b_share;
      }
    }
  }
}

TEST_P(EachKernel, Int16NeverOverflowsAndKeepsEachRowsOwnScale) {
  // Equal values give the largest sum, and a lone value the largest element.
  constexpr int kDepth = 9217;
  Matrix a(6, kDepth, 0), b(kDepth, 16, 1);
  for (int k = 0; k < kDepth; ++k) {
    a.at(0, k) = b.at(k, 0) = -3;
    a.at(1, k) = b.at(k, 1) = k == kDepth - 1 ? -7 : 0;
    a.at(2, k) *= 1e12F;
    a.at(3, k) *= 1e-12F;
    a.at(4, k) = 0;
    b.at(k, 2) *= 1e-9F;
  }
  // Equal values also all round the same way, so their errors do not cancel.
  EXPECT_LT(worst_product_error(in_int16(*GetParam()), a, b), 3e-3);
}

TEST_P(EachKernel, ANaNOrAnInfinityReachesTheProduct) {
  for (const Kernels* kernels : {GetParam(), &in_int16(*GetParam())}) {
    for (const float poison : {NAN, INFINITY}) {
      Matrix a(5, 70, 0, 0.05), b(70, 64, 1);
      a.at(4, 69) = poison;
      PackedMatrices packed(*kernels, 70, 64, {});
      packed.load_rows(b.in());
      Matrix product(5, 64, 2);
      packed.multiply(5, a.in(), product.out());
      EXPECT_FALSE(std::isfinite(product.at(4, 0)));
      EXPECT_TRUE(std::isfinite(product.at(3, 63)));
    }
  }
}

TEST_P(EachKernel, TanhIsPreciseAndStaysWithinOne) {
  Matrix x(1, 40'001, 0);
  for (int i = 0; i < x.columns; ++i)
    x.at(0, i) = std::sinh(static_cast<float>(i - 20'000) / 4000) / 4;
  const std::vector<float> given(x.all().begin(), x.all().end());
  GetParam()->activate(Activation::tanh, 0, x.columns, x.all().data());
  for (int i = 0; i < x.columns; ++i) {
    const double expected = std::tanh(double{given[i]});
    ASSERT_NEAR(x.at(0, i), expected, 1.2e-6 * std::abs(expected)) << given[i];
    ASSERT_LE(std::abs(x.at(0, i)), 1);
  }
}

TEST_P(EachKernel, SoftmaxIsRightForRowsOfAnyLength) {
  for (const auto& [rows, size] : {std::pair(1, 1), {37, 2}, {70, 21}, {5, 48}, {6, 601}}) {
    Matrix logits(rows, size, 0), values(1, size, 1), shares(rows + 1, size, 2),
        results(2, rows, 3);
    for (float& logit : logits.all()) logit = 500 + 10 * logit;
    const float past_the_end = shares.at(rows, 0);
    GetParam()->softmax(rows, size, &logits.at(0, 0), &shares.at(0, 0), &results.at(0, 0));
    GetParam()->softmax_mean(rows, size, &logits.at(0, 0), &values.at(0, 0), &results.at(1, 0));
    EXPECT_EQ(shares.at(rows, 0), past_the_end);
    for (int row = 0; row < rows; ++row) {
      double total = 0, mean = 0;
      for (int i = 0; i < size; ++i) total += std::exp(logits.at(row, i) - 500.0);
      for (int i = 0; i < size; ++i) {
        const double share = std::exp(logits.at(row, i) - 500.0) / total;
        ASSERT_NEAR(shares.at(row, i), share, 1e-6);
        mean += share * values.at(0, i);
      }
      EXPECT_NEAR(results.at(0, row), 500 + std::log(total), 1e-4);
      EXPECT_NEAR(results.at(1, row), mean, 1e-5);
    }
  }
}

TEST_P(EachKernel, TruncatedNormalsFollowTheirDistribution) {
  const double zero = 0, one = 1;
  const auto tail = [](double x) { return std::erfc(x / std::numbers::sqrt2); };
  for (const auto& [low, high] :
       {std::pair(-0.3, 0.1), {-1.0, 2.5}, {0.5, 2.0}, {3.9, 30.0}, {8.0, 8.2}}) {
    std::vector<double> draws(100'003);
    draw_truncated_normals({{&zero, 1}, {&one, 1}, {&low, 1}, {&high, 1}}, {}, 1, draws,
                           *GetParam());
    ASSERT_TRUE(std::ranges::all_of(draws, [](double draw) { return std::isfinite(draw); }));
    std::ranges::sort(draws);
    double distance = 0;
    for (double draws_so_far = 0; const double draw : draws) {
      const double expected = (tail(low) - tail(draw)) / (tail(low) - tail(high));
      ++draws_so_far;
      const double observed = draws_so_far / static_cast<double>(draws.size());
      distance = std::max(distance, std::abs(observed - expected));
    }
    // A correct sample has a Kolmogorov-Smirnov distance this large once in 10,000 times.
    EXPECT_LT(distance, 0.007) << low << " to " << high;
    EXPECT_GE(draws.front(), low);
    EXPECT_LE(draws.back(), high);
  }
}

}  // namespace
}  // namespace muzero
