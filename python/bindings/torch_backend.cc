// The engine's Model, Evaluator and Learner interfaces, served by the classes in muzero/_torch.

#include "core/trace.h"
#include "description.h"
#include "model/update_queue.h"

namespace muzero::python {
namespace {

nb::module_ loader() { return nb::module_::import_("muzero._torch.loader"); }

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
    // A recorded CUDA graph always runs every row, so the unused ones go to a spare slot.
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

  void grow(int slots) override {
    in_python([&] { evaluator_->attr("grow")(slots); });
    spare_slot_ = slots;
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
      for (float& reward : out.rewards_of(i)) reward = *next++;
      out.discount[i] = *next++;
      out.turn[i] = static_cast<int>(*next++);
      for (float& value : out.values_of(i)) value = *next++;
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

 private:
  std::unique_ptr<Evaluator> make_evaluator(int rows, int slots,
                                            ThreadPool* /*pool*/) const override {
    return in_python([&] {
      return std::make_unique<TorchEvaluator>(spec_, model_->attr("evaluator")(rows, slots), rows,
                                              slots);
    });
  }

  const ModelSpec& spec_;
  Shared model_;
};

class TorchLearner final : public Learner, public UpdateQueue {
 public:
  TorchLearner(const ModelSpec& spec, const OptimizerSettings& optimizer, int moves,
               const TorchOptions& options)
      : unroll_(spec, moves), optimizer_(optimizer), learner_(in_python([&] {
          return share(torch_module("learner").attr("Learner")(
              describe(unroll_), describe(optimizer), describe(options)));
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
    std::copy(results.begin() + std::ssize(unroll_.losses), results.end(), root_values.begin());
    return losses_in(results);
  }

  std::vector<float> gradients() const override { return read("gradients"); }
  void set_gradients(std::span<const float> gradients) override { write("gradients", gradients); }

  double apply_gradients(double learning_rate) override {
    const PhaseScope scope(Phase::update);
    return in_python([&] {
      const auto norm = nb::cast<double>(learner_->attr("gradient_norm")());
      if (std::isfinite(norm))
        learner_->attr("step")(describe(optimizer_.step(++steps_, learning_rate, 0)));
      return norm;
    });
  }

  UpdateQueue* queue(int rows) override {
    const ModelSpec& spec = unroll_.spec;
    const bool has_bytes =
        std::ranges::count(spec.input.spaces().observation, DataType::uint8, &TensorSpec::type) > 0;
    in_python([&] {
      nb::list shapes;
      for (const Column& column : spec.columns)
        shapes.append(nb::make_tuple(spec.entries(column.per, unroll_.moves), rows, column.width));
      queue_ = share(
          torch_module("update_queue").attr("UpdateQueue")(*learner_, shapes, has_bytes, kSlots));
    });
    return this;
  }

  std::span<uint8_t> frame_memory(int slot) override {
    return in_python([&] {
      const auto bytes = nb::cast<nb::ndarray<uint8_t, nb::c_contig, nb::device::cpu>>(
          queue_->attr("frame_memory")(slot), false);
      return std::span(bytes.data(), bytes.size());
    });
  }

  void start(int slot, const Batch& batch, double learning_rate,
             std::span<const float> statistics) override {
    const PhaseScope scope(Phase::update);
    in_python([&] {
      nb::list columns;
      for (int i = 0; i < batch.columns(); ++i) columns.append(borrowed_array(batch.column(i)));
      queue_->attr("start")(slot, columns, borrowed_array(batch.frame_details()),
                            borrowed_array(statistics),
                            describe(optimizer_.step(++steps_, learning_rate, 0)));
    });
  }

  UpdateResult finish(int slot) override {
    const PhaseScope scope(Phase::update);
    const std::vector<float> results =
        in_python([&] { return copy_of(queue_->attr("finish")(slot)); });
    return {losses_in(results),
            results.back(),
            {results.begin() + std::ssize(unroll_.losses), results.end() - 1}};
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
  /// An update's results start with its loss terms.
  Losses losses_in(const std::vector<float>& results) const {
    Losses losses;
    for (size_t i = 0; i < unroll_.losses.size(); ++i) losses[unroll_.losses[i].name] += results[i];
    return losses;
  }

  std::vector<float> read(const char* array) const {
    return in_python([&] { return copy_of(learner_->attr("read")(array)); });
  }
  void write(const char* array, std::span<const float> values) {
    in_python([&] { learner_->attr("write")(array, borrowed_array(values)); });
  }

  Unroll unroll_;
  OptimizerSettings optimizer_;
  Shared learner_;
  Shared queue_;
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
  void turn_off_tf32() const override {
    in_python([] { torch_module("device").attr("turn_off_tf32")(); });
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
