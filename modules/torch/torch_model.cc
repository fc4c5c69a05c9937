#include "torch_model.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/zeros.h>
#include <c10/core/StreamGuard.h>

#include "model/prefixes.h"

namespace muzero {
namespace {

/// Each call sends one small tensor to the device, and gets one back.
class TorchEvaluator final : public Evaluator {
 public:
  TorchEvaluator(const ModelSpec& spec, const GraphRunner& runner, const TorchOptions& options,
                 int rows, int slots)
      : spec_(spec),
        runner_(runner),
        options_(options),
        stream_(own_stream(runner.device())),
        rows_(rows),
        spare_slot_(slots),
        prefixes_(spec.prefix_horizon, slots) {
    const Call call(*this);
    const at::TensorOptions on_device(runner.device());
    host_inputs_ = staging_tensor({rows, spec.input.size()}, at::kFloat, runner.device());
    host_edges_ = staging_tensor({4, rows}, at::kLong, runner.device());
    host_outputs_ =
        staging_tensor({rows, kFirstLogit + spec.policy_width()}, at::kFloat, runner.device());
    latents_ = at::zeros({slots + 1, spec.latent().size()}, on_device.dtype(at::kFloat));
    edges_ = at::zeros({4, rows}, on_device.dtype(at::kLong));
    outputs_ = at::zeros(host_outputs_.sizes(), on_device.dtype(at::kFloat));
    host_vectors_ = staging_tensor({rows, spec.controls}, at::kFloat, runner.device()).zero_();
    vectors_ = at::zeros(host_vectors_.sizes(), latents_.options());
    memories_ = at::zeros({slots + 2, spec.memory}, latents_.options());
    if (options.cuda_graph && !spec.real_rules)
      replay_ = record([this] { step(rows_); }, runner.device());
    wait_for_current_stream(runner.device());
  }

  void initial(int rows, const float* inputs, Predictions& out) override {
    const Call call(*this);
    prefixes_.plant(rows);
    std::copy_n(inputs, static_cast<size_t>(rows) * spec_.input.size(),
                host_inputs_.data_ptr<float>());
    const at::Tensor on_device =
        host_inputs_.narrow(0, 0, rows).to(runner_.device(), at::kFloat, true);
    const at::Tensor latents = runner_.run(spec_.representation, on_device)[0];
    latents_.narrow(0, 0, rows).copy_(latents);
    predict(latents, at::zeros({rows, 2}, outputs_.options()));
    fetch(rows, out);
  }

  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override {
    const Call call(*this);
    const int rows = static_cast<int>(parents.size());
    auto* staged = host_edges_.data_ptr<int64_t>();
    // A recorded step always runs every row, so the unused ones go to a spare slot.
    for (const auto& [column, filler] :
         {std::pair(parents, 0), {actions, 0}, {children, spare_slot_}}) {
      staged = std::fill_n(std::ranges::copy(column, staged).out, rows_ - column.size(), filler);
    }
    // The slot after the spare one holds an empty memory.
    for (int i = 0; i < rows_; ++i)
      staged[i] = spec_.memory == 0 || i >= rows || prefixes_.starts_afresh(parents[i])
                      ? spare_slot_ + 1
                      : parents[i];
    edges_.copy_(host_edges_, true);
    replay_ ? replay_() : step(rows);
    fetch(rows, out);
    for (int i = 0; spec_.memory > 0 && i < rows; ++i)
      out.reward[i] = prefixes_.reward(parents[i], children[i], out.reward[i]);
  }

  void recurrent_by_vectors(std::span<const int> parents, std::span<const float> vectors,
                            std::span<const int> children, Predictions& out) override {
    const Call call(*this);
    std::ranges::copy(vectors, host_vectors_.data_ptr<float>());
    vectors_.copy_(host_vectors_, true);
    recurrent(parents, {}, children, out);
  }

  std::vector<float> latent(int slot) override {
    const Call call(*this);
    return to_vector(latents_[slot]);
  }

 private:
  static constexpr int kFirstLogit = 3;  // after reward, discount and value

  struct Call {
    explicit Call(const TorchEvaluator& evaluator)
        : scope(evaluator.options_, false), stream(evaluator.stream_) {}
    TorchScope scope;
    c10::StreamGuard stream;
  };

  void step(int rows) {
    const at::Tensor edges = edges_.narrow(1, 0, rows);
    const std::vector<at::Tensor> next =
        runner_.run(spec_.dynamics, latents_.index_select(0, edges[0]),
                    spec_.controls > 0 ? vectors_.narrow(0, 0, rows) : edges[1]);
    latents_.index_copy_(0, edges[2], next[ModelSpec::kLatent]);
    const at::Tensor& features = next[ModelSpec::kRewardInput];
    const std::vector<at::Tensor> heads = runner_.run(
        spec_.reward,
        spec_.memory > 0 ? at::cat({features, memories_.index_select(0, edges[3])}, 1) : features);
    if (spec_.memory > 0) memories_.index_copy_(0, edges[2], heads[ModelSpec::kMemory]);
    const at::Tensor reward = decode(spec_.reward_support, heads[ModelSpec::kReward]);
    at::Tensor discount = at::full_like(reward, spec_.discount);
    if (spec_.predicts_turn) {
      const at::Tensor& turn = heads[ModelSpec::kTurn];
      discount = (-discount).where(turn.narrow(1, 0, 1) > turn.narrow(1, 1, 1), discount);
    }
    if (spec_.predicts_end) discount = discount * heads.back().softmax(1).narrow(1, 0, 1);
    predict(next[ModelSpec::kLatent], at::cat({reward, discount}, 1));
  }

  void predict(const at::Tensor& latents, const at::Tensor& reward_and_discount) {
    const std::vector<at::Tensor> heads = runner_.run(spec_.prediction, latents);
    const at::Tensor value = decode(spec_.value_support, heads[ModelSpec::kValue]);
    outputs_.narrow(0, 0, latents.size(0))
        .copy_(at::cat({reward_and_discount, value, heads[ModelSpec::kPolicy]}, 1));
  }

  void fetch(int rows, Predictions& out) {
    host_outputs_.narrow(0, 0, rows).copy_(outputs_.narrow(0, 0, rows), true);
    wait_for_current_stream(runner_.device());
    const float* row = host_outputs_.const_data_ptr<float>();
    for (ptrdiff_t i = 0; i < rows; ++i, row += kFirstLogit + spec_.policy_width()) {
      out.reward[i] = row[0];
      out.discount[i] = row[1];
      out.value[i] = row[2];
      std::copy_n(row + kFirstLogit, spec_.policy_width(), &out.logits[i * spec_.policy_width()]);
    }
  }

  const ModelSpec& spec_;
  const GraphRunner& runner_;
  const TorchOptions& options_;
  c10::Stream stream_;
  int rows_;
  int spare_slot_;
  Prefixes prefixes_;
  at::Tensor host_inputs_, host_edges_, host_vectors_, host_outputs_;
  at::Tensor latents_, memories_, edges_, vectors_, outputs_;
  std::function<void()> replay_;
};

class TorchModel final : public Model {
 public:
  TorchModel(const ModelSpec& spec, const TorchOptions& options)
      : spec_(spec), options_(options), runner_(spec.layout, options, false) {}

  void load(const Weights& weights) override {
    const TorchScope scope(options_, false);
    runner_.load(weights);
  }
  std::unique_ptr<Evaluator> evaluator(int rows, int slots) const override {
    return std::make_unique<TorchEvaluator>(spec_, runner_, options_, rows, slots);
  }

 private:
  const ModelSpec& spec_;
  TorchOptions options_;
  GraphRunner runner_;
};

}  // namespace

std::unique_ptr<Model> make_torch_model(const ModelSpec& spec, const TorchOptions& options) {
  return std::make_unique<TorchModel>(spec, options);
}

at::Tensor decode(const Support& support, const at::Tensor& head) {
  if (support.scalar()) return head;
  // In double precision, where the textbook inverse of squash does not cancel.
  const at::Tensor places =
      at::arange(support.bins, head.options().dtype(at::kDouble)) - (support.bins - 1) / 2.0;
  const at::Tensor squashed = (head.softmax(1) * places).sum(1, true) * support.spacing();
  const at::Tensor root = ((1 + 0.004 * (squashed.abs() + 1.001)).sqrt() - 1) / 0.002;
  return (squashed.sign() * (root * root - 1)).to(at::kFloat);
}

}  // namespace muzero
