#include "agent/variants.h"

#include <algorithm>
#include <numeric>

#include "model/normal_policy.h"
#include "muzero/error.h"
#include "simd/truncated_normal.h"

namespace muzero {

void ChanceEvaluator::recurrent(std::span<const int> parents, std::span<const int> actions,
                                std::span<const int> children, Predictions& out) {
  inner_->recurrent(parents, actions, children, out);
  const size_t width = spec_.policy_width();
  out.kind.resize(out.value.size());
  out.legal.resize(out.logits.size());
  for (size_t row = 0; row < actions.size(); ++row) {
    const bool afterstate = actions[row] < spec_.actions.count;
    out.kind[row] = afterstate ? NodeKind::chance : NodeKind::decision;
    std::fill_n(std::fill_n(&out.legal[row * width], spec_.actions.count, afterstate ? 0 : 1),
                spec_.outcomes, afterstate ? 1 : 0);
    if (!afterstate) continue;
    out.reward[row] = 0;
    out.discount[row] = 1;
  }
}

SampledEvaluator::SampledEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner,
                                   int samples, const SearchSettings& search, int rows, int slots)
    : WrappedEvaluator(spec, std::move(inner)),
      samples_per_node_(samples),
      floats_per_slot_(samples_per_node_ * std::max(spec.actions.dimensions, 1)),
      widening_(search.sample_widening),
      samples_(slots * floats_per_slot_),
      seeds_(slots),
      policies_(spec.actions.continuous() ? static_cast<size_t>(slots) * spec.policy_width() : 0),
      undrawn_(slots),
      network_outputs_(rows, spec.policy_width()) {}

void SampledEvaluator::initial(int rows, const float* inputs, Predictions& out) {
  inner_->initial(rows, inputs, network_outputs_);
  std::copy_n(network_outputs_.value.begin(), rows, out.value.begin());
}

void SampledEvaluator::sample_roots(int rows, std::span<const uint8_t> legal,
                                    std::span<Random> noise, Predictions& out) {
  greedy_ = noise.empty();
  indices_.resize(rows);
  std::iota(indices_.begin(), indices_.end(), 0);
  for (int row = 0; row < rows; ++row) seeds_[row] = greedy_ ? 0 : noise[row].next();
  sample_edges(indices_, legal, out);
  draw_vectors(indices_);
}

void SampledEvaluator::recurrent(std::span<const int> parents, std::span<const int> edges,
                                 std::span<const int> children, Predictions& out) {
  const size_t size = floats_per_slot_ / samples_per_node_;
  draw_vectors(parents);
  vectors_.resize(parents.size() * size);
  for (size_t row = 0; row < parents.size(); ++row) {
    std::copy_n(&samples_of(parents[row])[edges[row] * size], size, &vectors_[row * size]);
    seeds_[children[row]] = Random(seeds_[parents[row]], Stream::move, edges[row]).next();
  }
  if (spec_.actions.continuous()) {
    inner_->recurrent_by_vectors(parents, vectors_, children, network_outputs_);
  } else {
    indices_.assign(vectors_.begin(), vectors_.end());
    inner_->recurrent(parents, indices_, children, network_outputs_);
  }
  for (const auto column : {&Predictions::reward, &Predictions::discount, &Predictions::value})
    std::copy_n((network_outputs_.*column).begin(), parents.size(), (out.*column).begin());
  sample_edges(children, {}, out);
}

// The samples already follow the policy, so they all get the same prior.
void SampledEvaluator::sample_edges(std::span<const int> slots, std::span<const uint8_t> legal,
                                    Predictions& out) {
  std::fill_n(out.logits.begin(), slots.size() * samples_per_node_, 0.0F);
  if (spec_.actions.continuous()) {
    // Most nodes stay leaves, so their actions are drawn only when one of them is taken.
    const size_t width = spec_.policy_width();
    for (size_t row = 0; row < slots.size(); ++row) {
      std::copy_n(&network_outputs_.logits[row * width], width, &policies_[slots[row] * width]);
      undrawn_[slots[row]] = true;
    }
    return;
  }
  out.legal.assign(out.logits.size(), 0);
  for (size_t row = 0; row < slots.size(); ++row)
    draw_actions(row, slots[row], legal.empty() ? nullptr : &legal[row * spec_.actions.count], out);
}

void SampledEvaluator::draw_vectors(std::span<const int> wanted) {
  std::vector<int> slots;
  std::ranges::copy_if(wanted, std::back_inserter(slots), [&](int slot) { return undrawn_[slot]; });
  if (slots.empty()) return;
  const size_t dimensions = spec_.actions.dimensions;
  for (std::vector<double>* column : {&means_, &scales_, &draws_})
    column->resize(slots.size() * floats_per_slot_);
  draw_seeds_.resize(draws_.size());
  for (size_t row = 0; row < slots.size(); ++row) {
    Random random(seeds_[slots[row]], Stream::sample);
    for (size_t d = 0; d < dimensions; ++d) {
      const float* head = &policies_[2 * (slots[row] * dimensions + d)];
      const NormalPolicy policy(head[0], head[1], spec_.actions.least_scale);
      for (size_t at = row * floats_per_slot_ + d; at < (row + 1) * floats_per_slot_;
           at += dimensions) {
        means_[at] = policy.mean;
        scales_[at] = greedy_ ? policy.scale : policy.scale * widening_;
        draw_seeds_[at] = random.next();
      }
    }
  }
  constexpr double kLow = -1, kHigh = 1;
  draw_truncated_normals({means_, scales_, {&kLow, 1}, {&kHigh, 1}}, draw_seeds_, 0, draws_);
  for (size_t row = 0; row < slots.size(); ++row) {
    float* samples = &samples_[slots[row] * floats_per_slot_];
    std::copy_n(&draws_[row * floats_per_slot_], floats_per_slot_, samples);
    if (greedy_) std::copy_n(&means_[row * floats_per_slot_], dimensions, samples);
    undrawn_[slots[row]] = false;
  }
}

// An action drawn several times gets one edge, with a prior to match.
void SampledEvaluator::draw_actions(size_t row, int slot, const uint8_t* legal, Predictions& out) {
  const float* logits = &network_outputs_.logits[row * spec_.actions.count];
  const auto allowed = [&](int action) { return legal == nullptr || legal[action] != 0; };
  int mode = -1;
  for (int action = 0; action < spec_.actions.count; ++action) {
    if (allowed(action) && (mode < 0 || logits[action] > logits[mode])) mode = action;
  }
  std::vector<double>& cumulative = draws_;
  cumulative.resize(spec_.actions.count);
  double total = 0;
  for (int action = 0; action < spec_.actions.count; ++action) {
    if (allowed(action)) total += std::exp(logits[action] - logits[mode]);
    cumulative[action] = total;
  }
  if (!(total >= 1)) throw Error("the model gave the search a NaN or an infinity");
  const std::span<float> samples(&samples_[slot * floats_per_slot_], samples_per_node_);
  std::ranges::fill(samples, static_cast<float>(mode));
  float* counts = &out.logits[row * samples_per_node_];
  Random random(seeds_[slot], Stream::sample);
  size_t distinct = 0;
  for (size_t i = 0; i < samples_per_node_; ++i) {
    const auto action = static_cast<float>(
        greedy_ && i == 0
            ? mode
            : std::ranges::lower_bound(cumulative, random.uniform() * total) - cumulative.begin());
    const size_t edge = std::ranges::find(samples.first(distinct), action) - samples.begin();
    distinct = std::max(distinct, edge + 1);
    samples[edge] = action;
    ++counts[edge];
  }
  for (size_t edge = 0; edge < distinct; ++edge) counts[edge] = std::log(counts[edge]);
  std::fill_n(&out.legal[row * samples_per_node_], distinct, 1);
}

}  // namespace muzero
