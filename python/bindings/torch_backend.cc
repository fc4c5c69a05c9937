// The engine's Model, Evaluator and Learner interfaces, served by the classes in muzero/_torch.

#include "core/text.h"
#include "core/trace.h"
#include "description.h"

namespace muzero::python {
namespace {

/// Runs `work` with the GIL, from any thread. What Python raises becomes one of the engine's
/// errors.
template <class Work>
auto in_python(const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    const std::string message = nb::str(error.value()).c_str();
    if (error.matches(nb::module_::import_("muzero._engine").attr("InputError")))
      throw InputError(message);
    throw Error(
        fmt::format("PyTorch failed with {}: {}", nb::type_name(error.type()).c_str(), message));
  }
}

nb::module_ loader() { return nb::module_::import_("muzero._torch.loader"); }
nb::object torch_module(const char* name) { return loader().attr("load")(name); }

std::vector<float> copy_of(const nb::object& array) {
  const auto floats = nb::cast<nb::ndarray<const float, nb::c_contig, nb::device::cpu>>(array);
  return {floats.data(), floats.data() + floats.size()};
}

class TorchEvaluator final : public Evaluator {
 public:
  /// The caller holds the GIL.
  TorchEvaluator(const ModelSpec& spec, const nb::object& evaluator, int rows, int slots)
      : spec_(spec),
        evaluator_(share(evaluator)),
        rows_(rows),
        spare_slot_(slots),
        inputs_(host_memory<float>("host_inputs")),
        vectors_(host_memory<float>("host_vectors")),
        outputs_(host_memory<float>("host_outputs")),
        edges_(host_memory<int64_t>("host_edges")) {}

  void initial(int rows, const float* inputs, Predictions& out) override {
    std::copy_n(inputs, static_cast<size_t>(rows) * spec_.input.size(), inputs_);
    call("initial", rows, out);
  }

  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override {
    int64_t* next = edges_;
    // A recorded step always runs every row, so the unused ones go to a spare slot.
    for (const auto& [numbers, filler] :
         {std::pair(parents, 0), {actions, 0}, {children, spare_slot_}})
      next = std::fill_n(std::ranges::copy(numbers, next).out, rows_ - numbers.size(), filler);
    call("recurrent", static_cast<int>(parents.size()), out);
  }

  void recurrent_by_vectors(std::span<const int> parents, std::span<const float> vectors,
                            std::span<const int> children, Predictions& out) override {
    std::ranges::copy(vectors, vectors_);
    recurrent(parents, {}, children, out);
  }

  std::vector<float> latent(int slot) override {
    return in_python([&] { return copy_of(evaluator_->attr("latent")(slot)); });
  }

 private:
  template <class T>
  T* host_memory(const char* tensor) const {
    const nb::object array = evaluator_->attr(tensor).attr("numpy")();
    return nb::cast<nb::ndarray<T, nb::c_contig, nb::device::cpu>>(array, false).data();
  }

  void call(const char* method, int rows, Predictions& out) {
    in_python([&] { evaluator_->attr(method)(rows); });
    const ptrdiff_t width = spec_.policy_width();
    const float* next = outputs_;
    for (ptrdiff_t i = 0; i < rows; ++i, next += width) {
      out.reward[i] = *next++;
      out.discount[i] = *next++;
      out.value[i] = *next++;
      std::copy_n(next, width, &out.logits[i * width]);
    }
  }

  const ModelSpec& spec_;
  Shared evaluator_;
  int rows_, spare_slot_;
  float *inputs_, *vectors_, *outputs_;
  int64_t* edges_;
};

class TorchModel final : public Model {
 public:
  TorchModel(const ModelSpec& spec, const TorchOptions& options)
      : spec_(spec), model_(in_python([&] {
          return share(torch_module("model").attr("Model")(describe(spec), describe(options)));
        })) {}

  void load(const Weights& weights) override {
    in_python([&] {
      model_->attr("load")(borrowed_array(weights.parameters), borrowed_array(weights.statistics));
    });
  }

  std::unique_ptr<Evaluator> evaluator(int rows, int slots) const override {
    return in_python([&] {
      return std::make_unique<TorchEvaluator>(spec_, model_->attr("evaluator")(rows, slots), rows,
                                              slots);
    });
  }

 private:
  const ModelSpec& spec_;
  Shared model_;
};

class TorchLearner final : public Learner {
 public:
  TorchLearner(const ModelSpec& spec, const OptimizerSettings& optimizer, int moves,
               const TorchOptions& options)
      : unroll_(spec, moves), optimizer_(optimizer), learner_(in_python([&] {
          return share(
              torch_module("learner").attr("Learner")(describe(unroll_), describe(options)));
        })) {}

  Losses compute_gradients(const Batch& batch, std::span<float> root_values) override {
    const PhaseScope scope(Phase::update);
    const std::vector<float> results = in_python([&] {
      nb::list columns;
      for (int i = 0; i < batch.columns(); ++i) {
        const Column& column = unroll_.spec.columns[i];
        const size_t steps = unroll_.spec.entries(column.per, batch.moves());
        columns.append(borrowed_array(batch.column(i), {steps, static_cast<size_t>(batch.rows()),
                                                        static_cast<size_t>(column.width)}));
      }
      return copy_of(learner_->attr("compute_gradients")(columns));
    });
    auto next = results.begin();
    Losses losses;
    for (const LossTerm& term : unroll_.losses) losses[term.name] += *next++;
    std::copy(next, results.end(), root_values.begin());
    return losses;
  }

  std::vector<float> gradients() const override { return read("gradients"); }
  void set_gradients(std::span<const float> gradients) override { write("gradients", gradients); }

  double apply_gradients(double learning_rate) override {
    const PhaseScope scope(Phase::update);
    return in_python([&] {
      const auto norm = nb::cast<double>(learner_->attr("gradient_norm")());
      if (std::isfinite(norm))
        learner_->attr("step")(describe(optimizer_.step(++steps_, learning_rate, norm)));
      return norm;
    });
  }

  Weights weights() const override { return {read("parameters"), read("statistics")}; }
  std::vector<float> statistics() const override { return read("statistics"); }
  void set_statistics(std::span<const float> statistics) override {
    write("statistics", statistics);
  }

  LearnerState state() const override {
    return {weights(), read("first_moment"), read("second_moment"), steps_};
  }

  void restore(const LearnerState& state) override {
    write("parameters", state.weights.parameters);
    write("statistics", state.weights.statistics);
    write("first_moment", state.first_moment);
    write("second_moment", state.second_moment);
    steps_ = state.steps;
  }

 private:
  std::vector<float> read(const char* array) const {
    return in_python([&] { return copy_of(learner_->attr("read")(array)); });
  }
  void write(const char* array, std::span<const float> values) {
    in_python([&] { learner_->attr("write")(array, borrowed_array(values)); });
  }

  Unroll unroll_;
  OptimizerSettings optimizer_;
  Shared learner_;
  int64_t steps_ = 0;
};

class PythonTorchBackend final : public TorchBackend {
 public:
  bool installed() const override {
    return in_python([] { return nb::cast<bool>(loader().attr("is_installed")()); });
  }
  int cuda_devices() const override {
    return in_python([] { return nb::cast<int>(torch_module("device").attr("cuda_devices")()); });
  }
  void require_device(const std::string& device) const override {
    in_python([&] { torch_module("device").attr("require_device")(device); });
  }
  std::unique_ptr<Model> make_model(const ModelSpec& spec,
                                    const TorchOptions& options) const override {
    return std::make_unique<TorchModel>(spec, options);
  }
  std::unique_ptr<Learner> make_learner(const ModelSpec& spec, const OptimizerSettings& optimizer,
                                        int moves, const TorchOptions& options) const override {
    return std::make_unique<TorchLearner>(spec, optimizer, moves, options);
  }
  std::vector<float> run_graph(const Graph& graph, const WeightLayout& layout,
                               const Weights& weights, std::span<const float> rows) const override {
    const size_t width = graph.operands[0].size;
    return in_python([&] {
      return copy_of(torch_module("model").attr("run_graph")(
          describe(graph, layout), describe(layout), borrowed_array(weights.parameters),
          borrowed_array(weights.statistics), borrowed_array(rows, {rows.size() / width, width})));
    });
  }
};

}  // namespace

void register_torch_backend() {
  static const PythonTorchBackend backend;
  set_torch_backend(&backend);
}

}  // namespace muzero::python
