#include "agent/gradient_agreement.h"

#include <algorithm>
#include <cstring>

#include "model/update_queue.h"

namespace muzero {
namespace {

void draw_frame(const Spaces& spaces, Random& random, uint8_t* frame) {
  for (const TensorSpec& tensor : spaces.observation) {
    for (size_t i = 0; i < tensor.values(); ++i) {
      if (tensor.type == DataType::uint8) {
        *frame++ = random.below(tensor.scale == 1 ? 2 : 256);
        continue;
      }
      const auto number = static_cast<float>(random.uniform(-1, 1));
      std::memcpy(frame, &number, sizeof number);
      frame += sizeof number;
    }
  }
}

/// Fills a batch with random observations. They are the same whether it stores raw frames or
/// floats.
void draw_observations(const ModelSpec& spec, Random random, Batch& batch) {
  const InputLayout& layout = spec.input;
  std::vector<uint8_t> frames(layout.history() * layout.frame_bytes());
  std::vector<InputLayout::Moment> moments(layout.history());
  for (int number = 0; number < Batch::observations_per_row(spec, batch.moves()); ++number) {
    for (int row = 0; row < batch.rows(); ++row) {
      for (size_t i = 0; i < moments.size(); ++i) {
        draw_frame(layout.spaces(), random, &frames[i * layout.frame_bytes()]);
        moments[i] = {&frames[i * layout.frame_bytes()], random.below(spec.actions.count)};
      }
      if (batch.keeps_frames()) {
        batch.keep_frames(layout, moments, {}, number, row);
      } else if (number == 0) {
        layout.write(moments, batch.at(spec.observation_column, 0, row));
      } else {
        layout.write(moments, batch.at(spec.next_observation_column.value_or(0), number - 1, row));
      }
    }
  }
}

}  // namespace

Batch random_batch(const ModelSpec& spec, int rows, int moves, uint64_t seed,
                   std::span<uint8_t> frame_memory) {
  Batch batch(spec, rows, moves, frame_memory);
  draw_observations(spec, Random(seed, Stream::check), batch);
  Random random(seed, Stream::sample);
  for (int number = 0; number < batch.columns(); ++number) {
    const auto& [name, per, width] = spec.columns[number];
    const std::span<float> column = batch.column(number);
    const bool is_action = number == spec.action_column;
    if (number == spec.initial_memory_column || name.ends_with("observation")) continue;
    if (is_action && spec.actions.is_vector()) {
      Random numbers(100 * seed + number, Stream::check);
      std::ranges::generate(column, [&] { return static_cast<float>(numbers.uniform(-1, 1)); });
      continue;
    }
    for (size_t first = 0; first < column.size(); first += width) {
      float* entry = &column[first];
      const auto share = static_cast<float>(random.uniform());
      if (name.ends_with("weight")) {
        *entry = std::max(1.2F * share - 0.2F, 0.0F) / static_cast<float>(rows);
      } else if (is_action && width == 1) {
        *entry = static_cast<float>(random.below(spec.actions.count));
      } else if (is_action) {
        entry[random.below(spec.actions.count)] = 1;
      } else if (width == 1) {
        *entry = 24 * share - 12;
      } else if (name == "policy" && !spec.actions.factors.empty()) {
        for (float* options = entry + 2 * spec.actions.dimensions;
             const int size : spec.actions.factors) {
          options[random.below(size)] = 1;
          options += size;
        }
      } else {
        entry[random.below(width)] += share;
        entry[0] += 1 - share;
      }
    }
  }
  return batch;
}

Disagreement compare_gradients(const WeightLayout& layout, std::span<const float> tested,
                               std::span<const float> reference, double least_share) {
  const double least_size = least_share * std::ranges::max(reference);
  Disagreement worst;
  for (const TensorInfo& tensor : layout.tensors) {
    if (!tensor.trainable()) continue;
    const double error =
        relative_error(tested.subspan(tensor.offset, tensor.size()),
                       reference.subspan(tensor.offset, tensor.size()), least_size);
    if (error >= worst.error) worst = {tensor.name, error};
  }
  return worst;
}

std::vector<float> GradientCheck::gradients_of(Learner& learner, UpdateQueue* queue,
                                               uint64_t seed) const {
  const Weights weights = random_weights(spec_.layout, seed);
  learner.restore(LearnerState::starting_from(weights));
  if (queue == nullptr) {
    std::vector<float> root_values(rows_);
    learner.compute_gradients(random_batch(spec_, rows_, moves_, seed), root_values);
    return learner.gradients();
  }
  // Other batches come first, with a learning rate of 0, so that a CUDA graph is replayed on a
  // batch that it was not recorded with.
  constexpr int kEarlierUpdates = 4;
  for (int left = kEarlierUpdates; left >= 0; --left) {
    const int slot = left % UpdateQueue::kSlots;
    queue->start(slot, random_batch(spec_, rows_, moves_, seed + left, queue->frame_memory(slot)),
                 0, weights.statistics);
    queue->finish(slot);
  }
  return learner.gradients();
}

double GradientCheck::overall_error(Learner& tested) {
  if (expected_.empty()) expected_.push_back(gradients_of(reference_, nullptr, 0));
  const std::vector<float> found = gradients_of(tested, tested.queue(rows_), 0);
  double error_squares = 0;
  double squares = 0;
  for (size_t i = 0; const double expected : expected_[0]) {
    error_squares += std::pow(found[i++] - expected, 2);
    squares += expected * expected;
  }
  return std::isfinite(error_squares) ? std::sqrt(error_squares / std::max(squares, 1e-300))
                                      : INFINITY;
}

Disagreement GradientCheck::compare(Learner& tested, double tolerance) {
  constexpr size_t kTries = 5;
  constexpr double kLeastShare = 0.01;  // a deep network's rounding errors add up
  UpdateQueue* queue = tested.queue(rows_);
  std::optional<Disagreement> best;
  for (size_t seed = 0; seed < kTries && (!best || best->error > tolerance); ++seed) {
    if (seed == expected_.size()) expected_.push_back(gradients_of(reference_, nullptr, seed));
    const Disagreement found = compare_gradients(spec_.layout, gradients_of(tested, queue, seed),
                                                 expected_[seed], kLeastShare);
    if (!best || found.error < best->error) best = found;
  }
  return best.value_or(Disagreement());
}

}  // namespace muzero
