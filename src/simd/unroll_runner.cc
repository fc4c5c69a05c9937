#include "simd/unroll_runner.h"

namespace muzero {
namespace {

Tape::Mode mode_of(const Unroll& unroll, const Call& call) {
  if (!call.with_gradient) return Tape::Mode::no_gradient;
  const auto shares_graph = [&](const Call& other) {
    return other.with_gradient && other.graph == call.graph;
  };
  return std::ranges::count_if(unroll.calls, shares_graph) > 1 ? Tape::Mode::deferred_gradient
                                                               : Tape::Mode::gradient;
}

}  // namespace

SharedUnroll::SharedUnroll(const Unroll& unroll, const Kernels& kernels, const float* parameters)
    : unroll(unroll), batch_norm_sums(unroll.calls.size()) {
  for (const Call& call : unroll.calls)
    graphs.try_emplace(call.graph, kernels, *call.graph, parameters);
}

UnrollRunner::UnrollRunner(SharedUnroll& shared, TapeContext context, int first_row, int rows)
    : unroll_(shared.unroll),
      context_(std::move(context)),
      first_row_(first_row),
      rows_(rows),
      losses_(unroll_.losses.size()) {
  const int calls = static_cast<int>(unroll_.calls.size());
  find_readers();
  for (int i = 0; i < calls; ++i) {
    const Call& call = unroll_.calls[i];
    tapes_.emplace_back(shared.graphs.at(call.graph), rows * call.steps(), mode_of(unroll_, call),
                        context_, shared.batch_norm_sums[i]);
    stages_.add([this, i] { pass_arguments(i); });
    tapes_[i].add_forward(stages_);
  }
  stages_.add([this] {
    std::copy_n(rows_of(unroll_.root_values), rows_, &root_values_[first_row_]);
    start_gradients_from_losses();
  });
  for (int i = calls - 1; i >= 0; --i) {
    if (!unroll_.calls[i].with_gradient) continue;
    for (const auto& entry : readers_[i])
      stages_.add([this, i, node = entry.first] { gather_gradient(i, node); });
    tapes_[i].add_backward(stages_);
  }
  add_deferred_gradients();
  stages_.add([this] {
    for (Tape& tape : tapes_) tape.finish();
  });
}

void UnrollRunner::begin(const Batch& batch, std::span<float> root_values) {
  batch_ = &batch;
  root_values_ = root_values;
}

size_t UnrollRunner::size_of(const Block& block) const {
  return static_cast<size_t>(rows_) * unroll_.width(block);
}

const float* UnrollRunner::rows_of(const Block& block) const {
  if (block.call == Block::kBatch) return batch_->at(block.index, block.step, first_row_);
  return tapes_[block.call].value(block.index) + block.step * size_of(block);
}

// Readers are listed in the order of the calls, which fixes the order in which gradients are added.
void UnrollRunner::find_readers() {
  readers_.resize(unroll_.calls.size());
  for (int i = 0; i < std::ssize(unroll_.calls); ++i) {
    const Call& call = unroll_.calls[i];
    for (int operand = 0; operand < std::ssize(call.arguments); ++operand) {
      if (!call.with_gradient || !call.graph->operands[operand].differentiable) continue;
      const Argument& argument = call.arguments[operand];
      for (int step = 0; step < call.steps(); ++step) {
        const Block& block = argument.blocks[step];
        if (block.call == Block::kBatch) continue;
        std::vector<std::vector<Reader>>& by_step = readers_[block.call][block.index];
        by_step.resize(unroll_.calls[block.call].steps());
        by_step[block.step].push_back({i, operand, step, argument.gradient_scale});
      }
    }
  }
}

void UnrollRunner::pass_arguments(int call) {
  const std::vector<Argument>& arguments = unroll_.calls[call].arguments;
  for (int operand = 0; operand < std::ssize(arguments); ++operand) {
    const Blocks& blocks = arguments[operand].blocks;
    const size_t size = size_of(blocks[0]);
    const auto apart = [&](const Block& a, const Block& b) {
      return a.call != b.call || a.index != b.index || rows_of(a) + size != rows_of(b);
    };
    if (std::ranges::adjacent_find(blocks, apart) == blocks.end()) {
      tapes_[call].set_operand(operand, rows_of(blocks[0]));
      continue;
    }
    float* copy = tapes_[call].own_operand(operand);
    for (const Block& block : blocks) copy = std::copy_n(rows_of(block), size, copy);
  }
}

void UnrollRunner::start_gradients_from_losses() {
  for (size_t i = 0; i < losses_.size(); ++i) {
    const LossTerm& term = unroll_.losses[i];
    Tape& tape = tapes_[term.call];
    const int node = tape.graph().outputs[0];
    const float* loss = tape.value(node);
    float* gradient = tape.output_gradient(node);
    double total = 0;
    for (const Block& block : term.weights) {
      const float* weights = rows_of(block);
      for (int row = 0; row < rows_; ++row, ++loss, ++gradient) {
        *gradient = term.scale * weights[row];
        total += *gradient * *loss;
      }
    }
    losses_[i] = total;
  }
}

void UnrollRunner::gather_gradient(int call, int node) {
  const size_t size = size_of({call, node, 0});
  float* sum = tapes_[call].output_gradient(node);
  for (const std::vector<Reader>& readers : readers_[call].at(node)) {
    bool started = false;
    for (const Reader& reader : readers) {
      const float* all_steps = tapes_[reader.call].operand_gradient(reader.operand);
      if (all_steps == nullptr) continue;
      context_.kernels.add_scaled(size, reader.scale, all_steps + reader.step * size,
                                  std::exchange(started, true), sum);
    }
    if (!started) std::fill_n(sum, size, 0.0F);
    sum += size;
  }
}

void UnrollRunner::add_deferred_gradients() {
  std::map<const Graph*, std::vector<Tape*>> tapes_by_graph;
  for (Tape& tape : tapes_) {
    if (tape.mode() == Tape::Mode::deferred_gradient)
      tapes_by_graph[&tape.graph()].push_back(&tape);
  }
  for (const auto& [graph, tapes] : tapes_by_graph) {
    for (int node = 0; node < std::ssize(graph->nodes); ++node) {
      if (!graph->nodes[node].is_linear()) continue;
      stages_.add([calls = tapes, node] { Tape::add_parameter_gradients(calls, node); });
    }
  }
}

}  // namespace muzero
