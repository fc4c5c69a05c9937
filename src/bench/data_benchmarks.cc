#include "bench/benchmarks.h"
#include "bench/measuring.h"
#include "core/text.h"
#include "maze/generate.h"

namespace muzero {

Measurement bench_mazes(int threads, const BenchOptions& options) {
  const int count = options.batch.value_or(10'000);
  const std::string config = concat(R"({"grid_n": 10, "seed": 0, "maze_ctor": {"__name__": "gen_dfs"}, "maze_ctor_kwargs": {}, "endpoint_kwargs": {}, "n_mazes": )", count, "}");
  ThreadPool pool(threads);
  return {count * calls_per_second(options.seconds, [&] { maze::generate(config, false, pool); }), "mazes/s", count};
}

}  // namespace muzero
