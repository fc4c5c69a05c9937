#include <iostream>
#include <nlohmann/json.hpp>

#include "agent/backends.h"
#include "agent/gradient_agreement.h"
#include "cli/commands.h"
#include "cli/restart.h"
#include "core/system.h"
#include "core/text.h"
#include "env/checks.h"
#include "simd/simd_learner.h"
#include "simd/simd_model.h"

namespace muzero::cli {
namespace {

constexpr double kFlopsToSpend = 2e10;

int rows_within_budget(double row_flops) {
  return static_cast<int>(std::clamp(kFlopsToSpend / row_flops, 2.0, 50.0));
}

Json check_result(const std::string& evaluator, const char* weights, const Disagreement& worst,
                  double tolerance) {
  return {{"evaluator", evaluator},
          {"weights", weights},
          {"worst_tensor", worst.tensor},
          {"error", std::min(worst.error, 1e300)},
          {"passed", worst.error <= tolerance}};
}

/// Compares each set of SIMD kernels, and the PyTorch back end as training would use it, with plain
/// PyTorch on the CPU.
class Comparison {
 public:
  Comparison(const ModelSpec& spec, const Settings& settings, std::string device, int threads)
      : spec_(spec), settings_(settings), device_(std::move(device)), pool_(threads) {
    // Most processors emulate bfloat16, far too slowly to try it unasked.
    if (device_ != "cpu" || settings.compute.precision == Precision::bfloat16)
      precision_errors_.push_back({Precision::bfloat16});
  }

  Json check_outputs(const EnvironmentSource& source, Weights trained) {
    const std::vector<float> inputs =
        sample_inputs(source, spec_.input,
                      rows_within_budget(spec_.representation.flops() +
                                         kAgreementSteps * spec_.simulation_flops()));
    const std::unique_ptr<Model> reference =
        torch_backend().make_model(spec_, {.threads = pool_.size()});
    std::vector<std::pair<const char*, Weights>> weight_sets{
        {"random", random_weights(spec_.layout, 0)}};
    if (!trained.parameters.empty()) weight_sets.emplace_back("trained", std::move(trained));
    Json checks = Json::array();
    for (const auto& [name, weights] : weight_sets) {
      reference->load(weights);
      const Tensors expected = unrolled_outputs(spec_, *reference, inputs);
      const auto check = [&](const std::unique_ptr<Model>& model, const std::string& evaluator) {
        model->load(weights);
        const Disagreement worst = std::ranges::max(
            compare_outputs(spec_, unrolled_outputs(spec_, *model, inputs), expected), {},
            &Disagreement::error);
        checks.push_back(check_result(evaluator, name, worst, kAgreementTolerance));
      };
      for (const Kernels* kernels : supported_kernels())
        check(make_simd_model(spec_, &pool_, *kernels), kernels->name);
      for (PrecisionError& error : precision_errors_) {
        const std::unique_ptr<Model> model =
            make_model(compute_settings_for(error.precision), spec_, pool_);
        model->load(weights);
        for (const Disagreement& found :
             compare_outputs(spec_, unrolled_outputs(spec_, *model, inputs), expected)) {
          // A discount's sign follows an argmax, which any rounding can flip.
          if (found.tensor != "discount") error.outputs = std::max(error.outputs, found.error);
        }
      }
      if (device_ == "cpu" && !settings_.compute.acts_with_torch()) continue;
      check(torch_backend().make_model(spec_, tested_options(settings_.compute.cuda_graph)),
            device_);
    }
    return checks;
  }

  Json check_gradients(const Spaces& spaces) {
    ModelSpec spec(settings_.network, spaces, settings_.targets.discount);
    // Two moves also test the gradient between dynamics steps, so use two if that is affordable.
    const int moves = Unroll(spec, 2).flops() < kFlopsToSpend ? 2 : 1;
    // With only a few rows, batch norm magnifies rounding errors.
    const int rows = std::clamp(rows_within_budget(Unroll(spec, moves).flops()), 3, 8);
    // Among millions of activations, rounding always moves some to the other side of a ReLU's kink.
    // A nearly linear leaky ReLU makes that a small error, while a wrong gradient is still large.
    constexpr int64_t kMostActivationsWithKinks = 2'000'000;
    if (rows * (spec.representation.activations() + moves * spec.dynamics.activations()) >
        kMostActivationsWithKinks) {
      spec.set_relu_slopes(0.98F);
      gradient_tolerance_ = 10 * kGradientTolerance;
    }
    const std::unique_ptr<Learner> reference =
        torch_backend().make_learner(spec, {}, moves, {.threads = pool_.size()});
    GradientCheck gradients(spec, rows, moves, *reference);
    Json checks = Json::array();
    const auto check = [&](const std::unique_ptr<Learner>& learner, const std::string& name) {
      checks.push_back(check_result(
          name, "random", gradients.compare(*learner, gradient_tolerance_), gradient_tolerance_));
    };
    for (const Kernels* kernels : supported_kernels())
      check(make_simd_learner(spec, {}, rows, moves, pool_, *kernels), kernels->name);
    for (PrecisionError& error : precision_errors_) {
      error.gradient =
          gradients.overall_error(*make_learner(compute_settings_for(error.precision), spec,
                                                GradientCheck::kOptimizer, rows, moves, pool_));
    }
    if (device_ != "cpu" || settings_.compute.learns_with_torch()) {
      check(torch_backend().make_learner(spec, GradientCheck::kOptimizer, moves,
                                         tested_options(settings_.compute.learner_cuda_graph)),
            device_);
    }
    return checks;
  }

  /// Known once the gradients have been compared.
  double gradient_tolerance() const { return gradient_tolerance_; }
  /// Known once both the outputs and the gradients have been compared.
  Json precisions_json() const {
    Json list = Json::array();
    for (const auto& [precision, outputs, gradient] : precision_errors_) {
      list.push_back({{"precision", name_of(precision)},
                      {"is_used", precision == chosen_precision(settings_.compute)},
                      {"output_error", std::min(outputs, 1e300)},
                      {"gradient_error", std::min(gradient, 1e300)}});
    }
    return list;
  }

 private:
  struct PrecisionError {
    Precision precision;
    double outputs = 0, gradient = 0;
  };

  ComputeSettings compute_settings_for(Precision precision) const {
    return {.threads = pool_.size(),
            .device = precision == Precision::bfloat16 ? device_ : "cpu",
            .precision = precision};
  }

  TorchOptions tested_options(bool cuda_graph) const {
    return {.device = device_, .threads = pool_.size(), .cuda_graph = cuda_graph};
  }

  const ModelSpec& spec_;
  const Settings& settings_;
  std::string device_;
  ThreadPool pool_;
  double gradient_tolerance_ = kGradientTolerance;
  std::vector<PrecisionError> precision_errors_{{Precision::float32}, {Precision::int16}};
};

bool all_passed(const Json& checks) {
  return std::ranges::all_of(checks, [](const Json& check) { return check["passed"].get<bool>(); });
}

/// `subject` labels each line. If it is empty, the label names the weights that the check used.
void print_checks(const Json& checks, const std::string& subject = "") {
  for (const Json& check : checks) {
    std::cout << fmt::format(
        "{:8}{:17}{} with PyTorch, to {:.2g} of the largest {}\n",
        check["evaluator"].get<std::string>(),
        (subject.empty() ? check["weights"].get<std::string>() + " weights" : subject) + ":",
        check["passed"].get<bool>() ? "agrees" : "DISAGREES", check["error"].get<double>(),
        check["worst_tensor"].get<std::string>());
  }
}

void print_precisions(const Json& precisions) {
  for (const Json& entry : precisions) {
    std::cout << fmt::format(
        "In {}, an output is off by at most {:.2g} of the largest, and the gradient by {:.2g} of "
        "its length{}\n",
        entry["precision"].get<std::string>(), entry["output_error"].get<double>(),
        entry["gradient_error"].get<double>(),
        entry["is_used"].get<bool>() ? "; training uses this" : "");
  }
}

}  // namespace

int check_command(const Common& arguments) {
  auto [target, opened] = arguments.load_target();
  const ModelSpec spec = target.spec();
  require_modules(target.settings.compute, spec);
  const EnvironmentSource source = opened ? *opened : arguments.open_stored(target.settings);
  require_same_spaces(target.spaces, source.spaces, arguments.target);
  if (!has_torch_backend() && has_python_package()) throw NeedsPyTorch();
  std::vector<std::string> findings =
      check_environment(source, probe_limits(target.settings.actor.games, std::nullopt, nullptr));
  if (const std::string problem = check_action_bounds(source.spaces); !problem.empty())
    findings.push_back(problem);
  if (!arguments.json) {
    std::cout << target.settings.env.name << " keeps to its spaces: " << spaces_text(source.spaces)
              << '\n';
    for (const std::string& finding : findings) std::cout << "  " << finding << '\n';
  }
  const std::string device = arguments.device.empty() ? "cpu" : arguments.device;
  // A GPU that was asked for is never skipped: without PyTorch, that is an error below.
  if (device == "cpu" && (!has_torch_backend() || !torch_backend().installed())) {
    if (arguments.json) {
      print_json({{"passed", true},
                  {"environment", findings},
                  {"checks", Json::array()},
                  {"gradient_checks", Json::array()},
                  {"precisions", Json::array()}});
    }
    std::cerr << "warning: only the environment was checked, since the rest needs muzero's Python "
                 "package and PyTorch: pip install \"muzero[torch]\"\n";
    return 0;
  }
  torch_backend().require_device(device);
  torch_backend().turn_off_tf32();
  Comparison comparison(spec, target.settings, device, arguments.threads.value_or(usable_cores()));
  const Json outputs = comparison.check_outputs(source, std::move(target.weights));
  const Json gradients = comparison.check_gradients(target.spaces);
  const bool passed = all_passed(outputs) && all_passed(gradients);
  if (arguments.json) {
    print_json({{"passed", passed},
                {"tolerance", kAgreementTolerance},
                {"gradient_tolerance", comparison.gradient_tolerance()},
                {"environment", findings},
                {"checks", outputs},
                {"gradient_checks", gradients},
                {"precisions", comparison.precisions_json()}});
  } else {
    print_checks(outputs);
    print_checks(gradients, "gradient");
    print_precisions(comparison.precisions_json());
  }
  if (!passed) {
    std::cerr << fmt::format(
        "muzero: a back end differs from PyTorch, by more than {:g} in an output or {:g} in a "
        "gradient\n",
        kAgreementTolerance, comparison.gradient_tolerance());
  }
  return passed ? 0 : 1;
}

}  // namespace muzero::cli
