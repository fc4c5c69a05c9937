#include "agent/agreement.h"
#include "agent/gradient_agreement.h"
#include "bench/measuring.h"
#include "bench/workloads.h"
#include "helpers.h"
#include "model/graph_builder.h"
#include "pytorch.h"
#include "simd/muon.h"
#include "simd/program.h"
#include "simd/simd_learner.h"
#include "simd/simd_model.h"
#include "test_networks.h"

namespace muzero {
namespace {

ModelSpec network_of(const char* text) {
  const Spaces spaces{
      {{"image", DataType::float32, {7, 9, 3}}, {"extras", DataType::float32, {5}}}, 5, 2, false};
  return {parse_settings(text, "test").network, spaces, 0.9};
}

ModelSpec efficient_zero() {
  const Spaces one_player{{{"image", DataType::float32, {7, 9, 3}}}, 5};
  return {parse_settings(kEfficientZero, "test").network, one_player, 0.9};
}

ModelSpec strided_convolutions() {
  const Spaces spaces{{{"image", DataType::float32, {19, 20, 48}}}, 3};
  return {parse_settings(kStridedConvolutions, "test").network, spaces, 0.9};
}

double worst_error(const ModelSpec& spec, Model& tested, int rows) {
  const std::vector<float> inputs =
      random_numbers(static_cast<size_t>(rows) * spec.input.size(), 0);
  const auto outputs_of = [&](Model& model) {
    model.load(random_weights(spec.layout, 1));
    return unrolled_outputs(spec, model, inputs);
  };
  const Tensors expected =
      from_pytorch([&] { return outputs_of(*torch_backend().make_model(spec, {})); });
  return std::ranges::max(compare_outputs(spec, outputs_of(tested), expected), {},
                          &Disagreement::error)
      .error;
}

class EachTarget : public testing::TestWithParam<const Kernels*> {
 protected:
  static void expect_graph_agrees(const GraphFile& file, int rows) {
    WeightLayout layout;
    const Graph graph = build_graph(file.input, file.layers, layout);
    const Weights weights = random_weights(layout, 0);
    const std::vector<float> inputs =
        random_numbers(static_cast<size_t>(rows) * graph.operands[0].size, 0);
    ThreadPool pool(2);
    Program program(graph, *GetParam(), true);
    program.load(weights, &pool);
    Program::Workspace workspace(program, rows);
    program.run({rows, inputs.data()}, workspace, &pool);
    const std::vector<float> expected = from_pytorch(
        [&] { return Tensors{torch_backend().run_graph(graph, layout, weights, inputs)}; })[0];
    EXPECT_LT(relative_error({program.output(workspace, 0), expected.size()}, expected),
              kAgreementTolerance)
        << file.input.text();
  }
};
INSTANTIATE_TEST_SUITE_P(Simd, EachTarget, testing::ValuesIn(supported_kernels()),
                         [](const auto& info) { return info.param->name; });

TEST_P(EachTarget, EvaluatorAgreesWithPyTorch) {
  REQUIRE_PYTORCH_RESULTS();
  for (const char* text : {kWithoutBatchNorm, kConvolutionalLatent, kWithEverything,
                           kActionAfterANorm, kOnABoard, kWithRunningStatistics}) {
    const ModelSpec spec = network_of(text);
    for (const int rows : {1, 2, 7, 101}) {
      EXPECT_LT(worst_error(spec, *make_simd_model(spec, nullptr, *GetParam()), rows),
                kAgreementTolerance)
          << rows << text;
    }
  }
}

TEST_P(EachTarget, EveryWinogradTileAgreesWithPyTorch) {
  REQUIRE_PYTORCH_RESULTS();
  const Layers layers{{.type = "residual", .norm = Norm::batch}};
  for (const auto& [height, width] :
       {std::pair(2, 2), {3, 6}, {4, 4}, {5, 5}, {6, 7}, {13, 11}, {1, 9}}) {
    expect_graph_agrees({{height, width, 96}, layers}, 30);
  }
  const Layers strided{{.type = "conv", .units = 112, .stride = 2, .activation = Activation::tanh}};
  for (const auto& [height, width] : {std::pair(10, 10), {9, 19}, {20, 28}}) {
    WeightLayout layout;
    const Graph graph = build_graph({height, width, 96}, strided, layout);
    EXPECT_EQ(choose_winograd_tile(graph.nodes.back(), 96), (WinogradTile{5, 2}));
    expect_graph_agrees({{height, width, 96}, strided}, 9);
  }
}

TEST_P(EachTarget, Yolov2AgreesWithPyTorch) {
  REQUIRE_PYTORCH_RESULTS();
  GraphFile file = load_graph_file("yolov2").value_or(GraphFile());
  WeightLayout layout;
  const Graph graph = build_graph(file.input, file.layers, layout);
  EXPECT_EQ(std::ranges::count(graph.nodes, Op::conv, &Node::op), 23);
  EXPECT_EQ(std::ranges::count(graph.nodes, Activation::leaky_relu, &Node::activation), 22);
  EXPECT_EQ(std::ranges::count(graph.nodes, Op::max_pool, &Node::op), 5);
  EXPECT_EQ(graph.output_shape(0), (Shape{13, 13, 425}));
  expect_graph_agrees(file, 1);
}

void expect_rows_are_independent(const Kernels& kernels) {
  for (const char* text : {kWithoutBatchNorm, kConvolutionalLatent, kWithEverything}) {
    const ModelSpec spec = network_of(text);
    const std::unique_ptr<Model> model = make_simd_model(spec, nullptr, kernels);
    model->load(random_weights(spec.layout, 0));
    const size_t size = spec.input.size();
    const std::vector<float> inputs = random_numbers(20 * size, 0);
    const auto last_row_among = [&](int rows) {
      const std::unique_ptr<Evaluator> evaluator = model->evaluator(rows, 2 * rows);
      Predictions out(rows, spec.actions.count);
      evaluator->initial(rows, &inputs[(20 - rows) * size], out);
      std::vector<int> parents(rows), children(rows);
      for (int i = 0; i < rows; ++i) {
        parents[i] = i;
        children[i] = rows + i;
      }
      evaluator->recurrent(parents, std::vector(rows, 3), children, out);
      return std::tuple(evaluator->latent(children.back()), out.value.back(), out.reward.back(),
                        out.logits.back());
    };
    for (const int rows : {2, 5, 8, 20}) EXPECT_EQ(last_row_among(rows), last_row_among(1));
  }
}

TEST_P(EachTarget, ARowsResultDoesNotDependOnItsBatch) {
  expect_rows_are_independent(*GetParam());
  expect_rows_are_independent(in_int16(*GetParam()));
}

constexpr int kLearnedRows = 41;
constexpr int kLearnedMoves = 3;

/// The index of each tensor in the result of `learn_twice`.
enum LearnedTensor : uint8_t { kLosses, kRootValues, kGradients, kStatistics };

Tensors learn_twice(const ModelSpec& spec, Learner& learner, int weights_seed) {
  std::vector<float> root_values(kLearnedRows);
  learner.restore(LearnerState::starting_from(random_weights(spec.layout, weights_seed)));
  // The first batch's gradients must not linger in the second's.
  learner.compute_gradients(random_batch(spec, kLearnedRows, kLearnedMoves, 1), root_values);
  const Losses by_name =
      learner.compute_gradients(random_batch(spec, kLearnedRows, kLearnedMoves, 2), root_values);
  std::vector<float> losses;
  for (const auto& [name, loss] : by_name) losses.push_back(static_cast<float>(loss));
  return {losses, root_values, learner.gradients(), learner.weights().statistics};
}

// Rounding can flip a ReLU, which changes the gradients. So, as in GradientCheck, they need to
// agree for only one of several sets of weights.
void expect_same_learning(const ModelSpec& spec, Learner& learner,
                          const std::function<Tensors(int seed)>& reference_for) {
  Disagreement best;
  for (const int seed : {0, 1, 2}) {
    if (seed > 0 && best.error < kGradientTolerance && !shares_pytorch_results()) break;
    const Tensors tested = learn_twice(spec, learner, seed);
    const Tensors reference = reference_for(seed);
    ASSERT_EQ(tested[kLosses].size(), reference[kLosses].size());
    // A continuous policy's loss sums terms of both signs, and so can be far smaller than they are.
    for (size_t i = 0; const float loss : reference[kLosses])
      EXPECT_NEAR(tested[kLosses][i++], loss, 1e-5 * std::max(std::abs(loss), 0.1F));
    EXPECT_LT(relative_error(tested[kRootValues], reference[kRootValues]), 1e-4);
    EXPECT_LT(relative_error(tested[kStatistics], reference[kStatistics]), 1e-4);
    const Disagreement found =
        compare_gradients(spec.layout, tested[kGradients], reference[kGradients]);
    if (seed == 0 || found.error < best.error) best = found;
  }
  EXPECT_LT(best.error, kGradientTolerance) << best.tensor;
}

void expect_gradients_match_autograd(const ModelSpec& spec, const Kernels& kernels) {
  ThreadPool pool(3);
  const auto by_autograd = [&](int seed) {
    return from_pytorch([&] {
      return learn_twice(spec, *torch_backend().make_learner(spec, {}, kLearnedMoves, {}), seed);
    });
  };
  expect_same_learning(
      spec, *make_simd_learner(spec, {}, kLearnedRows, kLearnedMoves, pool, kernels), by_autograd);
}

TEST_P(EachTarget, LearnerAgreesWithAutograd) {
  REQUIRE_PYTORCH_RESULTS();
  for (const char* text :
       {kWithoutBatchNorm, kConvolutionalLatent, kWithEverything, kActionAfterANorm, kOnABoard,
        kWithLearnedCodes, kWideConvolutions, kWithRunningStatistics}) {
    SCOPED_TRACE(text);
    expect_gradients_match_autograd(network_of(text), *GetParam());
  }
  expect_gradients_match_autograd(efficient_zero(), *GetParam());
  expect_gradients_match_autograd(strided_convolutions(), *GetParam());
  for (const char* preset : {"pendulum", "2048-stochastic", "connect4-alphazero", "maze"}) {
    SCOPED_TRACE(preset);
    const Settings settings = settings_with(preset, {"network.saturation_penalty=0.3"});
    expect_gradients_match_autograd({settings.network, open_environment(settings.env).spaces, 0.9},
                                    *GetParam());
  }
}

TEST_P(EachTarget, PlanningNetworksAgreeWithPyTorch) {
  REQUIRE_PYTORCH_RESULTS();
  const TensorSpec rows{"rows", DataType::float32, {11, 3}};
  const Spaces board_and_pass{
      {{"image", DataType::float32, {4, 5, 3}}, {"extras", DataType::float32, {5}}}, 21, 2};
  const Spaces three_players{{rows}, 2, 3, false};
  const Spaces factored{.observation = {rows}, .actions = 9, .factors = {2, 4, 3}};
  Spaces hybrid = factored;
  hybrid.low = {-1, 0};
  hybrid.high = {1, 5};
  for (const auto& [text, spaces] : {std::pair(kPooledTower, board_and_pass),
                                     {kValueIteration, board_and_pass},
                                     {kPoolingHeads, board_and_pass},
                                     {kTransformer, {{rows}, 11}},
                                     {kOnCounts, three_players},
                                     {kOnCounts, factored},
                                     {kOnCounts, hybrid}}) {
    SCOPED_TRACE(text);
    const ModelSpec spec(parse_settings(text, "test").network, spaces, 0.9);
    EXPECT_LT(worst_error(spec, *make_simd_model(spec, nullptr, *GetParam()), 7),
              kAgreementTolerance);
    expect_gradients_match_autograd(spec, *GetParam());
  }
}

TEST_P(EachTarget, Int16ActsAndLearnsCloseToFloat32) {
  ThreadPool pool(2);
  const Kernels& exact = *GetParam();
  for (ModelSpec& spec : std::array{network_of(kWithoutBatchNorm), network_of(kWideConvolutions),
                                    network_of(kConvolutionalLatent), strided_convolutions()}) {
    const std::vector<float> inputs = random_numbers(size_t{7} * spec.input.size(), 0);
    const auto outputs_with = [&](const Kernels& kernels) {
      const std::unique_ptr<Model> model = make_simd_model(spec, nullptr, kernels);
      model->load(random_weights(spec.layout, 1));
      return unrolled_outputs(spec, *model, inputs);
    };
    const double latent_error =
        compare_outputs(spec, outputs_with(in_int16(exact)), outputs_with(exact))[0].error;
    EXPECT_LT(latent_error, 0.03);

    const auto reference = make_simd_learner(spec, {}, kLearnedRows, 2, pool, exact);
    const auto rounded = make_simd_learner(spec, {}, kLearnedRows, 2, pool, in_int16(exact));
    const double gradient_error =
        GradientCheck(spec, kLearnedRows, 2, *reference).overall_error(*rounded);
    EXPECT_GT(gradient_error, 0);
    EXPECT_LT(gradient_error, 0.05);
  }
}

TEST_P(EachTarget, SkippingZerosChangesNoOutputAndNoGradient) {
  const Spaces spaces{
      {{"planes", DataType::float32, {9, 11, 5}}, {"codes", DataType::float32, {203}}}, 3};
  const ModelSpec spec(parse_settings(kOnSparseInputs, "test").network, spaces, 0.9);
  Batch batch = random_batch(spec, kLearnedRows, 2, 0);
  for (const int column : {spec.observation_column, spec.next_observation_column.value_or(0)}) {
    for (float& value : batch.column(column)) value = std::abs(value) > 0.96F ? value : 0;
  }
  ThreadPool pool(1);
  const auto results_with = [&](bool skips_zeros) {
    Kernels kernels = *GetParam();
    kernels.skips_zeros = skips_zeros;
    const std::unique_ptr<Model> model = make_simd_model(spec, nullptr, kernels);
    model->load(random_weights(spec.layout, 0));
    const auto learner = make_simd_learner(spec, {}, kLearnedRows, 2, pool, kernels);
    learner->restore(LearnerState::starting_from(random_weights(spec.layout, 0)));
    std::vector<float> root_values(kLearnedRows);
    learner->compute_gradients(batch, root_values);
    return std::pair(unrolled_outputs(spec, *model, batch.column(spec.observation_column)),
                     learner->gradients());
  };
  const auto [outputs, gradients] = results_with(true);
  const auto [dense_outputs, dense_gradients] = results_with(false);
  EXPECT_EQ(outputs, dense_outputs);
  // Gradients are summed in another order, which also shows that the sparse kernels ran.
  const double error = compare_gradients(spec.layout, gradients, dense_gradients).error;
  EXPECT_GT(error, 0);
  EXPECT_LT(error, 1e-5);
}

TEST_P(EachTarget, MuonAgreesWithPyTorch) {
  REQUIRE_PYTORCH_RESULTS();
  // Its matrices are tall and wide, and some have several panels each way.
  const ModelSpec spec = network_of(R"([network]
    representation = [{ type = "dense", units = 75, from = "image" }, { type = "dense", units = 13 }]
    dynamics = [{ type = "dense", units = 150 }, { type = "dense", units = 40 }, { type = "dense", units = 140 }, { type = "dense", units = 13 }])");
  const OptimizerSettings muon{.name = OptimizerKind::muon, .weight_decay = 0.1};
  const Weights start = random_weights(spec.layout, 0);
  const auto change_by = [&](Learner& learner) {
    learner.restore(LearnerState::starting_from(start));
    for (const int seed : {1, 2, 3}) {
      learner.set_gradients(random_numbers(start.parameters.size(), seed));
      learner.apply_gradients(0.1);
    }
    std::vector<float> change = learner.weights().parameters;
    std::ranges::transform(change, start.parameters, change.begin(), std::minus());
    return change;
  };
  const Tensors expected = from_pytorch(
      [&] { return Tensors{change_by(*torch_backend().make_learner(spec, muon, 1, {}))}; });
  ThreadPool pool(2);
  EXPECT_LT(relative_error(change_by(*make_simd_learner(spec, muon, 4, 1, pool, *GetParam())),
                           expected[0]),
            1e-3);
}

TEST_P(EachTarget, MuonMovesAsFarInAWeakDirectionAsInAStrongOne) {
  FloatBuffer gradients(6), weights(6), momentum(6);
  gradients.data()[0] = 20;
  gradients.data()[4] = 1;
  const OptimizerStep step = OptimizerSettings{.name = OptimizerKind::muon}.step(1, 1, 1);
  muon_step(*GetParam(), step, {2, 3, gradients.data(), weights.data(), momentum.data()});
  EXPECT_LT(weights.data()[0], 0);
  EXPECT_NEAR(weights.data()[4] / weights.data()[0], 1.2, 0.6);
  EXPECT_NEAR(std::hypot(weights.data()[0], weights.data()[4]), 0.4 * std::sqrt(6), 1e-4);
}

// This needs no PyTorch, so it also takes the sanitizers through every kind of gradient.
TEST(Learners, ThreeThreadsAgreeWithOneAndRepeatExactly) {
  ThreadPool three(3);
  ThreadPool one(1);
  for (const ModelSpec& spec : {network_of(kWithEverything), network_of(kWithLearnedCodes),
                                network_of(kWideConvolutions), efficient_zero()}) {
    const auto shared = make_simd_learner(spec, {}, kLearnedRows, kLearnedMoves, three);
    const auto alone = make_simd_learner(spec, {}, kLearnedRows, kLearnedMoves, one);
    expect_same_learning(spec, *shared, [&](int seed) { return learn_twice(spec, *alone, seed); });
    EXPECT_EQ(learn_twice(spec, *shared, 0), learn_twice(spec, *shared, 0));
  }
}

TEST(GradientCheck, NamesTheTensorWhoseGradientIsWrong) {
  const ModelSpec spec = network_of(kActionAfterANorm);
  const std::vector<float> right = random_numbers(spec.layout.parameters, 0);
  const TensorInfo& tensor = spec.layout.tensors[2];
  std::vector<float> wrong = right;
  wrong[tensor.offset] += 0.01F;
  const Disagreement found = compare_gradients(spec.layout, wrong, right);
  EXPECT_EQ(found.tensor, tensor.name);
  EXPECT_GT(found.error, kGradientTolerance);
}

TEST(Learners, ApplyGivenGradientsAndSkipNaNs) {
  REQUIRE_PYTORCH();
  const ModelSpec spec = network_of(kActionAfterANorm);
  const OptimizerSettings plain{.name = OptimizerKind::sgd, .weight_decay = 0, .clip_norm = 0};
  ThreadPool pool(1);
  for (const auto& learner : {make_simd_learner(spec, plain, 4, 1, pool),
                              torch_backend().make_learner(spec, plain, 1, {})}) {
    learner->restore(
        LearnerState::starting_from({std::vector<float>(spec.layout.parameters, 3), {}}));
    learner->set_gradients(std::vector<float>(spec.layout.parameters, NAN));
    EXPECT_TRUE(std::isnan(learner->apply_gradients(0.5)));
    learner->set_gradients(std::vector<float>(spec.layout.parameters, 2));
    learner->apply_gradients(0.5);
    EXPECT_EQ(learner->weights().parameters, std::vector<float>(spec.layout.parameters, 2));
  }
}

TEST(TorchEvaluator, FixedShapeStepsAreExactAndBfloat16IsClose) {
  REQUIRE_PYTORCH();
  const ModelSpec spec = network_of(kConvolutionalLatent);
  const std::unique_ptr<Model> fixed = torch_backend().make_model(spec, {.cuda_graph = true});
  EXPECT_LT(worst_error(spec, *fixed, 6), 1e-6);

  // A step with fewer rows than the fixed shape has must not write to any other slot.
  const std::unique_ptr<Evaluator> evaluator = fixed->evaluator(3, 6);
  Predictions out(3, spec.actions.count);
  evaluator->initial(3, random_numbers(size_t{3} * spec.input.size(), 0).data(), out);
  const std::vector<float> root = evaluator->latent(0);
  evaluator->recurrent(std::array{1}, std::array{2}, std::array{4}, out);
  EXPECT_EQ(evaluator->latent(0), root);
  EXPECT_EQ(std::ranges::max(evaluator->latent(5)), 0);
  EXPECT_GT(std::ranges::max(evaluator->latent(4)), 0);

  const double rounded =
      worst_error(spec, *torch_backend().make_model(spec, {.bfloat16 = true}), 1);
  EXPECT_GT(rounded, kAgreementTolerance);
  EXPECT_LT(rounded, 0.1);
}

}  // namespace
}  // namespace muzero
