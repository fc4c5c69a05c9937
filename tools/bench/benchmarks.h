#pragma once

#include "bench/workloads.h"

namespace muzero {

struct BenchOptions {
  /// The number of trees, rows or games. For the search and network benchmarks it is per thread.
  /// Each benchmark has its own default.
  std::optional<int> batch;
  double seconds = 2;
  Path export_to;
};

/// A benchmark's result.
struct Measurement {
  double rate = 0;
  std::string unit;
  int batch = 0;
  /// The operations for each unit that `rate` counts, with convolutions counted as direct ones.
  double flops = 0;
  /// Search only: a hash of the first search's visit counts, and the time outside the evaluator.
  std::string signature;
  std::optional<double> tree_seconds;
};

// These benchmarks use random weights, and the same code that training runs.
Measurement bench_search(const Settings& settings, const Spaces& spaces,
                         const BenchOptions& options);
/// Without a `source`, the observations are random numbers.
Measurement bench_learner(Settings settings, const Spaces& spaces, const EnvironmentSource* source,
                          const BenchOptions& options);
Measurement bench_recurrent_step(const Settings& settings, const Spaces& spaces,
                                 const BenchOptions& options);
Measurement bench_graph(const GraphFile& file, const ComputeSettings& compute,
                        const BenchOptions& options);
Measurement bench_selfplay(Settings settings, const EnvironmentSource& source,
                           const BenchOptions& options);
Measurement bench_replay(const Settings& settings, const Spaces& spaces,
                         const BenchOptions& options);

/// Times draws from truncated normals, each with parameters of its own.
Measurement bench_sampler(const BenchOptions& options);
/// Times generating and solving 10x10 mazes with gen_dfs.
Measurement bench_mazes(int threads, const BenchOptions& options);

/// Measures the CPU's peak float32 multiply-add rate, in FLOP/s.
double measure_peak(int threads);

}  // namespace muzero
