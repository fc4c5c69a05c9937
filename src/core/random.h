#pragma once

#include <cstdint>
#include <initializer_list>

namespace muzero {

/// The purpose of a random stream. These values are mixed into seeds, so they must never change.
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
  game_copies = 11,
  exploration = 12,
  opening = 13,
};

/// A SplitMix64 generator. Each use gets its own stream from a seed and keys, so no result depends
/// on which thread ran first. The distributions are implemented here because the standard library's
/// differ between vendors.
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

  /// A uniform sample that lies strictly between 0 and 1.
  double uniform() { return (static_cast<double>(next() >> 12) + 0.5) * 0x1p-52; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// A uniform integer from 0 to count - 1.
  int below(int count) { return static_cast<int>(uniform() * count); }
  double normal();
  double gamma(double shape);

 private:
  uint64_t state_ = 0;
};

}  // namespace muzero
