#pragma once

#include <cstdint>
#include <initializer_list>

namespace muzero {

/// What a stream is for. The numbers enter the seeds, so they never change.
enum class Stream : uint8_t {
  weights = 1,
  episode = 2,
  move = 3,
  sample = 4,
  evaluation_episode = 5,
  evaluation_move = 6,
  environment = 7,
  check = 8,
  training_evaluation = 9,
  reanalysis = 10,
  luck = 11,
};

/// SplitMix64. Streams are keyed, not shared, so no result depends on which thread ran first.
/// The distributions are written out because the standard library's differ between vendors.
class Random {
 public:
  Random() = default;
  Random(uint64_t seed, Stream purpose, uint64_t first = 0, uint64_t second = 0) : state_(seed) {
    for (const uint64_t key : {static_cast<uint64_t>(purpose), first, second})
      state_ = next() ^ key;
    state_ = next();
  }

  uint64_t next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(next() >> 12) + 0.5) * 0x1p-52; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  int below(int count) { return static_cast<int>(uniform() * count); }
  double normal();
  double gumbel();
  double gamma(double shape);

 private:
  uint64_t state_ = 0;
};

}  // namespace muzero
