#include "simd/simd_model.h"

#include <utility>

#include "simd/program.h"

namespace muzero {
namespace {

/// How many rows go through a graph together, for its activations to stay in cache.
int rows_at_once(const Graph& graph, int rows) {
  constexpr int kMostFloats = 1 << 20;
  constexpr int kMostRows = 96;
  int largest = 1;
  for (const Node& node : graph.nodes) largest = std::max(largest, node.shape.size());
  const int most = std::clamp(kMostFloats / largest, 1, kMostRows);
  const int pieces = (rows + most - 1) / most;
  return (rows + pieces - 1) / pieces;
}

struct Programs {
  Programs(const ModelSpec& spec, const Kernels& kernels, bool cold)
      : representation(spec.representation, kernels,
                       !spec.real_rules() || spec.representation.parameters() > 1 << 16),
        dynamics(spec.dynamics, kernels, cold),
        reward(spec.search_reward, kernels, cold),
        prediction(spec.search_prediction, kernels, cold) {}

  Program representation, dynamics, reward, prediction;
};

/// A state of one size for each of an evaluator's slots.
class SlotStates {
 public:
  SlotStates(size_t size, int slots) : size_(size), states_(size * slots) {}

  bool empty() const { return size_ == 0; }
  float* slot(size_t index) { return states_.data() + index * size_; }
  void grow(int slots) {
    const FloatBuffer old = std::exchange(states_, FloatBuffer(size_ * slots));
    std::copy_n(old.data(), old.size(), states_.data());
  }
  /// Copies those slots' states to consecutive rows.
  const float* gather(std::span<const int> slots, FloatBuffer& rows) {
    float* gathered = rows.grow_to(size_ * slots.size());
    for (size_t i = 0; i < slots.size(); ++i)
      std::copy_n(slot(slots[i]), size_, gathered + i * size_);
    return gathered;
  }
  void scatter(const float* rows, std::span<const int> slots) {
    // A search's new slots are mostly consecutive, and each run of them takes one copy.
    for (size_t first = 0, end = 0; first < slots.size(); first = end) {
      for (++end; end < slots.size() && slots[end] == slots[end - 1] + 1;) ++end;
      std::copy(rows + first * size_, rows + end * size_, slot(slots[first]));
    }
  }

 private:
  size_t size_;
  FloatBuffer states_;
};

class SimdEvaluator final : public Evaluator {
 public:
  SimdEvaluator(const ModelSpec& spec, const Programs& programs, int rows, int slots,
                ThreadPool* pool)
      : spec_(spec),
        programs_(programs),
        pool_(pool),
        root_rows_(rows_at_once(spec.representation, rows)),
        leaf_rows_(rows_at_once(spec.dynamics, rows)),
        latents_(spec.latent().size(), slots),
        memories_(spec.memory_size(), slots) {
    for (int thread = 0; thread < (pool != nullptr ? pool->size() : 1); ++thread) {
      workspaces_.push_back({{programs.representation, root_rows_},
                             {programs.dynamics, leaf_rows_},
                             {programs.reward, leaf_rows_},
                             {programs.prediction, leaf_rows_}});
    }
  }

  void initial(int rows, const float* inputs, Predictions& out) override {
    std::fill(memories_.slot(0), memories_.slot(rows), 0.0F);
    share_rows(rows, spec_.representation, [&](int begin, int end, Workspaces& work) {
      for (ptrdiff_t first = begin; first < end; first += root_rows_) {
        const int count = std::min(root_rows_, end - static_cast<int>(first));
        programs_.representation.run({count, inputs + first * spec_.input.size()},
                                     work.representation);
        std::copy_n(programs_.representation.output(work.representation, 0),
                    count * spec_.latent().size(), latents_.slot(first));
      }
      for (int first = begin; first < end; first += leaf_rows_)
        predict(first, std::min(leaf_rows_, end - first), latents_.slot(first), work, out);
    });
  }

  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override {
    step(parents, actions, {}, children, out);
  }

  void recurrent_by_vectors(std::span<const int> parents, std::span<const float> vectors,
                            std::span<const int> children, Predictions& out) override {
    step(parents, {}, vectors, children, out);
  }

  void grow(int slots) override {
    latents_.grow(slots);
    memories_.grow(slots);
  }

  std::vector<float> latent(int index) override {
    return {latents_.slot(index), latents_.slot(index + 1)};
  }

 private:
  /// One thread's scratch memory.
  struct Workspaces {
    Program::Workspace representation, dynamics, reward, prediction;
    FloatBuffer gathered = {};
  };

  /// Calls work(begin, end, workspaces) for each thread's share of the rows.
  template <class Work>
  void share_rows(int rows, const Graph& graph, const Work& work) {
    constexpr double kLeastFlopsPerThread = 2e5;  // less would not repay handing it over
    const int threads =
        pool_ == nullptr
            ? 1
            : static_cast<int>(std::clamp<double>(rows * graph.flops() / kLeastFlopsPerThread, 1,
                                                  std::clamp(rows, 1, pool_->size())));
    if (threads == 1) {
      work(0, rows, workspaces_[0]);
      return;
    }
    pool_->for_each(threads, [&](int thread) {
      work(rows * thread / threads, rows * (thread + 1) / threads, workspaces_[thread]);
    });
  }

  void step(std::span<const int> parents, std::span<const int> actions,
            std::span<const float> vectors, std::span<const int> children, Predictions& out) {
    const int rows = static_cast<int>(parents.size());
    share_rows(rows, spec_.dynamics, [&](int begin, int end, Workspaces& work) {
      for (int first = begin; first < end; first += leaf_rows_) {
        const int count = std::min(leaf_rows_, end - first);
        const std::span<const int> from = parents.subspan(first, count);
        const std::span<const int> to = children.subspan(first, count);
        programs_.dynamics.run({count, latents_.gather(from, work.gathered),
                                actions.empty() ? nullptr : &actions[first],
                                vectors.data() + first * spec_.actions.encoded_size()},
                               work.dynamics);
        predict_transitions(first, from, to, work, out);
        const float* next = programs_.dynamics.output(work.dynamics, ModelSpec::kLatent);
        predict(first, count, next, work, out);
        latents_.scatter(next, to);
      }
    });
  }

  void predict_transitions(size_t first, std::span<const int> from, std::span<const int> to,
                           Workspaces& work, Predictions& out) {
    const Program& program = programs_.reward;
    const int count = static_cast<int>(from.size());
    program.run(
        {.rows = count,
         .values = programs_.dynamics.output(work.dynamics, ModelSpec::kFeatures),
         .second_operand = memories_.empty() ? nullptr : memories_.gather(from, work.gathered)},
        work.reward);
    const auto output = [&](int which) { return program.output(work.reward, which); };
    std::copy_n(output(ModelSpec::kReward), count * spec_.value_width,
                out.rewards_of(first).data());
    std::copy_n(output(ModelSpec::kDiscount), count, &out.discount[first]);
    if (spec_.values_each_player()) std::copy_n(output(ModelSpec::kTurn), count, &out.turn[first]);
    if (!memories_.empty()) memories_.scatter(output(ModelSpec::kMemory), to);
  }

  void predict(size_t first, int count, const float* latents, Workspaces& work, Predictions& out) {
    const Program& program = programs_.prediction;
    program.run({count, latents}, work.prediction);
    std::copy_n(program.output(work.prediction, ModelSpec::kPolicy), count * spec_.policy_width(),
                &out.logits[first * spec_.policy_width()]);
    std::copy_n(program.output(work.prediction, ModelSpec::kValue), count * spec_.value_width,
                out.values_of(first).data());
  }

  const ModelSpec& spec_;
  const Programs& programs_;
  ThreadPool* pool_;
  int root_rows_, leaf_rows_;
  SlotStates latents_, memories_;
  std::vector<Workspaces> workspaces_;
};

class SimdModel final : public Model {
 public:
  SimdModel(const ModelSpec& spec, ThreadPool* pool, const Kernels& kernels)
      : spec_(spec), pool_(pool), programs_(spec, kernels, outgrows_cache(spec)) {}

  void load(const Weights& weights) override {
    for (Program* program : {&programs_.representation, &programs_.dynamics, &programs_.reward,
                             &programs_.prediction}) {
      program->load(weights, pool_);
    }
  }

 private:
  std::unique_ptr<Evaluator> make_evaluator(int rows, int slots, ThreadPool* pool) const override {
    return std::make_unique<SimdEvaluator>(spec_, programs_, rows, slots, pool);
  }

  static bool outgrows_cache(const ModelSpec& spec) {
    constexpr int64_t kCachedFloats = 64 << 10;
    return Program::packed_size(spec.dynamics) + Program::packed_size(spec.prediction) >
           kCachedFloats;
  }

  const ModelSpec& spec_;
  ThreadPool* pool_;
  Programs programs_;
};

}  // namespace

std::unique_ptr<Model> make_simd_model(const ModelSpec& spec, ThreadPool* pool,
                                       const Kernels& kernels) {
  return std::make_unique<SimdModel>(spec, pool, kernels);
}

double simd_model_bytes(const ModelSpec& spec) {
  int64_t floats = 0;
  for (const Graph* graph : spec.graphs()) floats += Program::packed_size(*graph);
  return sizeof(float) * static_cast<double>(floats);
}

}  // namespace muzero
