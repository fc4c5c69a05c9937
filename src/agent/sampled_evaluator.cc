#include "agent/sampled_evaluator.h"

#include <algorithm>
#include <numeric>

#include "agent/factored_policy.h"
#include "model/normal_policy.h"
#include "muzero/error.h"
#include "simd/truncated_normal.h"

namespace muzero {

SampledEvaluator::SampledEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner,
                                   int samples, const SearchSettings& search, int rows, int slots)
    : WrappedEvaluator(spec, std::move(inner)),
      samples_per_node_(samples),
      floats_per_sample_(std::max(spec.actions.vector_size(), 1)),
      floats_per_slot_(samples_per_node_ * floats_per_sample_),
      widening_(search.sample_widening),
      prior_temperature_(static_cast<float>(search.prior_temperature)),
      network_outputs_(spec.predictions(rows)) {
  resize_slots(slots);
}

void SampledEvaluator::resize_slots(size_t slots) {
  samples_.resize(slots * floats_per_slot_);
  seeds_.resize(slots);
  policies_.resize(spec_.actions.is_vector() ? slots * spec_.policy_width() : 0);
  undrawn_.resize(slots);
}

void SampledEvaluator::grow(int slots) {
  inner_->grow(slots);
  resize_slots(slots);
}

void SampledEvaluator::initial(int rows, const float* inputs, Predictions& out) {
  inner_->initial(rows, inputs, network_outputs_);
  std::copy_n(network_outputs_.value.begin(), rows * out.value_width, out.value.begin());
}

void SampledEvaluator::sample_roots(int rows, std::span<const uint8_t> legal,
                                    std::span<Random> noise, Predictions& out) {
  greedy_ = noise.empty();
  indices_.resize(rows);
  std::iota(indices_.begin(), indices_.end(), 0);
  for (int row = 0; row < rows; ++row) seeds_[row] = greedy_ ? 0 : noise[row].next();
  sample_edges(indices_, legal, out);
  if (spec_.actions.factors.empty() || spec_.actions.dimensions > 0) {
    draw_vectors(indices_);
    return;
  }
  out.legal.assign(out.logits.size(), 0);
  for (int row = 0; row < rows; ++row) draw_distinct_options(row, out);
}

void SampledEvaluator::recurrent(std::span<const int> parents, std::span<const int> edges,
                                 std::span<const int> children, Predictions& out) {
  const size_t size = floats_per_sample_;
  draw_vectors(parents);
  vectors_.resize(parents.size() * size);
  for (size_t row = 0; row < parents.size(); ++row) {
    std::copy_n(&samples_of(parents[row])[edges[row] * size], size, &vectors_[row * size]);
    seeds_[children[row]] = Random(seeds_[parents[row]], Stream::move, edges[row]).next();
  }
  if (spec_.actions.is_vector()) {
    recurrent_by_vectors(parents, vectors_, children, network_outputs_);
  } else {
    indices_.assign(vectors_.begin(), vectors_.end());
    inner_->recurrent(parents, indices_, children, network_outputs_);
  }
  for (const auto column : {&Predictions::reward, &Predictions::discount, &Predictions::value})
    out.*column = network_outputs_.*column;
  out.turn = network_outputs_.turn;
  out.kind = network_outputs_.kind;
  out.varies = network_outputs_.varies;
  sample_edges(children, network_outputs_.legal, out);
}

void SampledEvaluator::recurrent_by_vectors(std::span<const int> parents,
                                            std::span<const float> vectors,
                                            std::span<const int> children, Predictions& out) {
  if (!spec_.actions.factors.empty() && !spec_.real_rules()) {
    const size_t size = spec_.actions.encoded_size();
    encoded_.resize(parents.size() * size);
    for (size_t row = 0; row < parents.size(); ++row)
      spec_.actions.encode(vectors.subspan(row * floats_per_sample_), &encoded_[row * size]);
    vectors = encoded_;
  }
  inner_->recurrent_by_vectors(parents, vectors, children, out);
}

void SampledEvaluator::redraw(std::span<Redraw> requests) {
  for (Redraw& request : requests) {
    const std::span sample =
        samples_of(request.parent).subspan(request.action * floats_per_sample_, floats_per_sample_);
    if (spec_.actions.is_vector()) {
      request.vector = sample;
    } else {
      request.action = static_cast<int>(sample[0]);
    }
  }
  inner_->redraw(requests);
}

std::span<float> SampledEvaluator::option_logits(size_t slot) {
  const size_t width = spec_.policy_width();
  return std::span(policies_).subspan(slot * width, width).last(spec_.actions.options());
}

// The samples already follow the policy, so they all get the same prior.
void SampledEvaluator::sample_edges(std::span<const int> slots, std::span<const uint8_t> legal,
                                    Predictions& out) {
  std::fill_n(out.logits.begin(), slots.size() * samples_per_node_, 0.0F);
  const auto mask_of = [&](size_t row) {
    return legal.empty() ? nullptr : &legal[row * spec_.actions.count];
  };
  if (!spec_.actions.is_vector()) {
    out.legal.assign(out.logits.size(), 0);
    for (size_t row = 0; row < slots.size(); ++row) {
      // Nothing is chosen at the end of an episode, whose mask may be empty.
      if (out.kind.empty() || out.kind[row] == NodeKind::decision)
        draw_actions(row, slots[row], mask_of(row), out);
    }
    return;
  }
  out.legal.clear();
  // Most nodes stay leaves, so their actions are drawn only when one of them is taken.
  const size_t width = spec_.policy_width();
  for (size_t row = 0; row < slots.size(); ++row) {
    std::copy_n(&network_outputs_.logits[row * width], width, &policies_[slots[row] * width]);
    undrawn_[slots[row]] = true;
    const std::span<float> logits = option_logits(slots[row]);
    for (size_t option = 0; !legal.empty() && option < logits.size(); ++option) {
      if (mask_of(row)[option] == 0) logits[option] = -INFINITY;
    }
  }
}

void SampledEvaluator::draw_vectors(std::span<const int> wanted) {
  std::vector<int> slots;
  for (const int slot : wanted) {
    if (undrawn_[slot]) slots.push_back(slot);
    undrawn_[slot] = false;
  }
  if (spec_.actions.dimensions > 0 && !slots.empty()) draw_components(slots);
  if (spec_.actions.factors.empty()) return;
  for (const int slot : slots) draw_options(slot);
}

void SampledEvaluator::draw_components(std::span<const int> slots) {
  const size_t dimensions = spec_.actions.dimensions;
  const size_t per_slot = samples_per_node_ * dimensions;
  for (std::vector<double>* column : {&means_, &scales_, &draws_})
    column->resize(slots.size() * per_slot);
  draw_seeds_.resize(draws_.size());
  for (size_t row = 0; row < slots.size(); ++row) {
    Random random(seeds_[slots[row]], Stream::sample);
    const float* head = &policies_[static_cast<size_t>(slots[row]) * spec_.policy_width()];
    for (size_t d = 0; d < dimensions; ++d, head += 2) {
      const NormalPolicy policy(head[0], head[1], spec_.actions.least_scale);
      for (size_t at = row * per_slot + d; at < (row + 1) * per_slot; at += dimensions) {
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
    for (size_t i = 0; i < samples_per_node_; ++i)
      std::copy_n(&draws_[row * per_slot + i * dimensions], dimensions,
                  samples + i * floats_per_sample_);
    if (greedy_) std::copy_n(&means_[row * per_slot], dimensions, samples);
  }
}

void SampledEvaluator::draw_options(int slot) {
  const FactoredPolicy policy(spec_.actions.factors, option_logits(slot),
                              greedy_ ? 1 : prior_temperature_);
  Random random(seeds_[slot], Stream::sample, 1);
  float* options = &samples_[slot * floats_per_slot_ + spec_.actions.dimensions];
  for (size_t i = 0; i < samples_per_node_; ++i)
    policy.draw(random, options + i * floats_per_sample_);
  if (greedy_) policy.write_mode(options);
}

// A confident policy would otherwise fill all the edges with one action, and compare it with no
// other. In training, an edge's prior is its share of the draws, so that targets stay unbiased.
void SampledEvaluator::draw_distinct_options(int slot, Predictions& out) {
  constexpr size_t kMostDrawsPerEdge = 8;
  const float temperature = greedy_ ? 1 : prior_temperature_;
  const FactoredPolicy policy(spec_.actions.factors, option_logits(slot), temperature);
  Random random(seeds_[slot], Stream::sample);
  const size_t size = floats_per_sample_;
  const auto sample = [&](size_t edge) { return &samples_[slot * floats_per_slot_ + edge * size]; };
  float* counts = &out.logits[slot * samples_per_node_];
  size_t distinct = 0;
  if (greedy_) policy.write_mode(sample(distinct++));
  for (size_t draws = kMostDrawsPerEdge * samples_per_node_;
       draws > 0 && distinct < samples_per_node_; --draws) {
    policy.draw(random, sample(distinct));
    size_t edge = 0;
    while (!std::equal(sample(edge), sample(edge) + size, sample(distinct))) ++edge;
    distinct = std::max(distinct, edge + 1);
    ++counts[edge];
  }
  // The search divides logits by the temperature. The counts already reflect it, so it is
  // multiplied back in here.
  for (size_t edge = 0; edge < distinct; ++edge) {
    counts[edge] = greedy_ ? static_cast<float>(policy.log_probability(sample(edge)))
                           : temperature * std::log(counts[edge]);
  }
  for (size_t edge = distinct; edge < samples_per_node_; ++edge)
    std::copy_n(sample(0), size, sample(edge));
  std::fill_n(&out.legal[slot * samples_per_node_], distinct, 1);
  undrawn_[slot] = false;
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
