#include "helpers.h"
#include "model/graph_builder.h"
#include "simd/program.h"

namespace muzero {
namespace {

/// A step's input of 0.5 costs 0.25, and one of 0.5 − 3.9375 costs 2⁻⁸.
constexpr float kOpen = 0.5F - 3.9375F, kCheapStep = 1.0F / 256, kForbidden = 100;

TEST(ValueIteration, FollowsAPathThroughEveryCellOfAGrid) {
  // The only cheap way winds down the first column, up the second, and so on, to the last cell.
  constexpr int kHeight = 7, kWidth = 9, kCells = kHeight * kWidth;
  constexpr int kStop = 0, kUp = 1, kDown = 2, kRight = 4;
  std::vector<float> costs(size_t{kCells} * kGridChoices, kForbidden);
  std::vector<size_t> path;
  for (int step = 0; step < kCells; ++step) {
    const int column = step / kHeight, along = step % kHeight;
    const bool downwards = column % 2 == 0;
    path.push_back((downwards ? along : kHeight - 1 - along) * kWidth + column);
    const int vertical = downwards ? kDown : kUp;
    costs[path.back() * kGridChoices + (along + 1 < kHeight ? vertical : kRight)] = kOpen;
  }
  costs[path.back() * kGridChoices + kStop] = -1;  // which costs 0.25

  GraphBuilder builder("test");
  const Shape shape{kHeight, kWidth, kGridChoices};
  const Graph graph = builder.finish(
      {builder.append({Op::value_iteration, {builder.input("costs", shape)}, shape})});
  const Program program(graph, default_kernels(), false);
  Program::Workspace workspace(program, 1);
  program.run({1, costs.data()}, workspace);
  const float* out = program.output(workspace, 0);
  for (int step = 0; step < kCells; ++step)
    EXPECT_FLOAT_EQ(out[path[step] * kGridChoices], 0.25F + kCheapStep * (kCells - 1 - step));
  EXPECT_FLOAT_EQ(out[kDown], -kCheapStep);
  EXPECT_FLOAT_EQ(out[kRight], -(2 * kHeight - 1) * kCheapStep);
  EXPECT_EQ(out[kUp], 0);
}

TEST(AttentionPool, NeedsAScoreForEachPixel) {
  WeightLayout layout;
  const Layers layers{{.type = "max_pool"}, {.type = "attention_pool", .from = {"input"}}};
  EXPECT_REFUSED(build_graph({4, 6, 2}, layers, layout), "4x6x2 cannot score the pixels of 2x3x2");
}

}  // namespace
}  // namespace muzero
