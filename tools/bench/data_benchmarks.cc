#include "bench/benchmarks.h"
#include "bench/measuring.h"
#include "core/text.h"
#include "maze/generate.h"
#include "simd/truncated_normal.h"

namespace muzero {

Measurement bench_sampler(const BenchOptions& options) {
  const int count = options.batch.value_or(100'000);
  std::vector<double> mean(count), scale(count), low(count), high(count), draws(count);
  Random random(0, Stream::check);
  for (int i = 0; i < count; ++i) {
    std::tie(mean[i], scale[i], low[i]) =
        std::tuple(random.normal(), random.uniform(0.1, 2), random.uniform(-3, 2));
    high[i] = low[i] + random.uniform(0.1, 4);
  }
  return {count * calls_per_second(options.seconds,
                                   [&] {
                                     draw_truncated_normals({mean, scale, low, high}, {},
                                                            random.next(), draws);
                                   }),
          "draws/s", count};
}

Measurement bench_mazes(int threads, const BenchOptions& options) {
  const int count = options.batch.value_or(10'000);
  const std::string config = fmt::format(
      "{{\"grid_n\": 10, \"seed\": 0, \"maze_ctor\": {{\"__name__\": \"gen_dfs\"}}, "
      "\"maze_ctor_kwargs\": {{}}, \"endpoint_kwargs\": {{}}, \"n_mazes\": {}}}",
      count);
  ThreadPool pool(threads);
  return {count * calls_per_second(options.seconds, [&] { maze::generate(config, false, pool); }),
          "mazes/s", count};
}

}  // namespace muzero
