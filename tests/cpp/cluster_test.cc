// These run with threads as ranks, and again under `mpirun -n 3` from the Python tests.

#include <thread>

#include "agent/agreement.h"
#include "agent/backends.h"
#include "agent/gradient_agreement.h"
#include "bench/measuring.h"
#include "helpers.h"
#include "learn/learner_replica.h"
#include "run/prepare.h"

namespace muzero {
namespace {

constexpr int kRanks = 3;
using Floats = std::vector<float>;

void on_every_rank(const std::function<void(Transport&)>& body) {
  if (launched_as_rank()) {
    static const std::unique_ptr<Job> job = join_job();
    ASSERT_EQ(job->size(), kRanks);
    body(*job);
    return;
  }
  const std::vector<std::unique_ptr<Transport>> transports = local_transports(kRanks);
  std::vector<std::jthread> threads;
  threads.reserve(kRanks);
  for (const std::unique_ptr<Transport>& transport : transports)
    threads.emplace_back([&] { body(*transport); });
}

TEST(Shared, MessagesKeepTheirOrderWhateverTheirSize) {
  on_every_rank([](Transport& ranks) {
    const std::array<size_t, 4> sizes{5'000'000, 1, 0, 70'000};
    for (const size_t size : sizes)
      ranks.send((ranks.rank() + 1) % kRanks, Tag::command, std::string(size, 'a' + ranks.rank()));
    const int from = (ranks.rank() + 2) % kRanks;
    for (const size_t size : sizes)
      EXPECT_TRUE(ranks.receive(from, Tag::command) == std::string(size, 'a' + from));
  });
}

TEST(Shared, AggregatedValuesCombineBySumMeanOrFirst) {
  on_every_rank([](Transport& ranks) {
    const auto own = static_cast<float>(ranks.rank() + 1);
    for (const auto& [how, factor] : {std::pair(Aggregation::sum, 6.0F),
                                      {Aggregation::mean, 2.0F},
                                      {Aggregation::first, 1.0F}}) {
      for (const size_t size : {0, 1, 1000}) {
        Floats values(size), expected(size);
        for (size_t i = 0; i < size; ++i) {
          values[i] = own * (i + 1);
          expected[i] = factor * (i + 1);
        }
        Aggregated<float>(ranks, kRanks, how).combine(values);
        EXPECT_EQ(values, expected);
      }
    }
  });
}

TEST(Shared, ACachedCopyStaysFixedUntilItsWorkerAsks) {
  on_every_rank([](Transport& ranks) {
    Cached<Weights> cached(ranks, Tag::weights);
    if (ranks.rank() == 0) {
      for (int version = 1; version <= 3; ++version)
        EXPECT_EQ(cached.publish({Floats(2, version)}, {0, 1, 2}), version);
    }
    Floats barrier(kRanks);
    Aggregated<float>(ranks, kRanks, Aggregation::sum).combine(barrier);
    EXPECT_TRUE(cached.advance_to(1));
    EXPECT_FALSE(cached.advance_to(1));
    EXPECT_EQ(cached.copy().parameters, Floats(2, 1));
    EXPECT_TRUE(cached.advance_to(3));
    EXPECT_EQ(cached.copy().parameters, Floats(2, 3));
  });
}

TEST(Shared, TheCoordinatorReadsEachWorkersOwnValue) {
  on_every_rank([](Transport& ranks) {
    PerWorker<int> counter(ranks, Tag::timings);
    for (int i = 0; i <= ranks.rank(); ++i) counter.set(10 + i, i == ranks.rank());
    if (ranks.rank() > 0) return;
    EXPECT_EQ(counter.all(true), (std::vector{10, 11, 12}));
  });
}

TEST(Shared, ATableIsFetchedByTheCoordinatorAloneAndBuiltOnceOnEachRank) {
  on_every_rank([](Transport& ranks) {
    int builds = 0;
    const Lookup<size_t> lookup(
        ranks, [&] { return std::string(7 + ranks.rank(), 'x'); },
        [&](const std::string& bytes) { return bytes.size() + builds++; });
    EXPECT_EQ(*lookup.table(), 7);
    EXPECT_EQ(builds, 1);
  });
}

Batch rows_of(const Batch& whole, const ModelSpec& spec, int first, int rows) {
  Batch part(spec, rows, whole.moves());
  for (int number = 0; number < whole.columns(); ++number) {
    const Column& column = spec.columns[number];
    for (int step = 0; step < spec.entries(column.per, whole.moves()); ++step)
      std::copy_n(whole.at(number, step, first), rows * column.width, part.at(number, step, 0));
    if (!column.name.ends_with("weight")) continue;
    for (float& weight : part.column(number))
      weight *= static_cast<float>(whole.rows()) / static_cast<float>(rows);
  }
  return part;
}

TEST(Shared, TwoLearnersWithHalfABatchEachMatchOneLearner) {
  on_every_rank([](Transport& ranks) {
    if (ranks.rank() == 2) return;
    const auto weight_change = [&](int rows) {
      const Settings settings =
          settings_with("cartpole", {fmt::format("train.batch_size={}", rows), "optimizer.name=sgd",
                                     "train.precision=float32"});
      const ModelSpec spec(settings.network, open_environment(settings.env).spaces, 1);
      ThreadPool pool(1);
      const std::unique_ptr<Learner> learner =
          make_learner(settings.compute, spec, settings.optimizer, rows, 5, pool);
      const Weights before = random_weights(spec.layout, 0);
      learner->restore(LearnerState::starting_from(before));
      Floats values(rows);
      learner->compute_gradients(
          rows_of(random_batch(spec, 32, 5, 0), spec, rows * ranks.rank() % 32, rows), values);
      Aggregated<float> sums(ranks, 2, Aggregation::sum);
      if (rows < 32) combine_gradients(*learner, 0.5, spec.layout.parameters, sums);
      learner->apply_gradients(1);
      Floats change = learner->weights().parameters;
      std::ranges::transform(change, before.parameters, change.begin(), std::minus());
      return change;
    };
    EXPECT_LT(relative_error(weight_change(16), weight_change(32)), 1e-5);
  });
}

TEST(Shared, LearnersWithUnequalDataKeepIdenticalWeights) {
  on_every_rank([](Transport& ranks) {
    if (ranks.rank() == 2) return;
    for (const char* layers :
         {"[{type='dense',units=8}]", "[{type='dense',units=8,norm='batch'}]"}) {
      const Settings settings =
          settings_with("cartpole", {"cluster.learners=2", "train.batch_size=9", "train.threads=1",
                                     fmt::format("network.prediction={}", layers)});
      const ModelSpec spec(settings.network, open_environment(settings.env).spaces, 1);
      const RankRoles roles(ranks, settings.cluster, settings.actor.games,
                            settings.train.batch_size);
      ThreadPool pool(1);
      LearnerReplica replica(settings.learner(), spec, roles, pool,
                             random_weights(spec.layout, ranks.rank()));
      Replay replay(settings.replay, 1);
      Episode episode{.ending = Ending::terminated};
      for (int i = 0; i < 3 + 50 * ranks.rank(); ++i) {
        episode.add({}, std::vector<uint8_t>(16, i % 60), Floats{1, 0}, std::vector<uint8_t>{1, 1});
        episode.add_rewards(1, 1);
      }
      MetricSums sums;
      // At first the second learner has nothing at all.
      if (ranks.rank() == 0) replay.add(episode);
      replica.learn(3, 0.01, 4, replay, sums);
      if (ranks.rank() == 1) replay.add(episode);
      replica.learn(5, 0.01, 9, replay, sums);
      ranks.send(1 - ranks.rank(), Tag::greeting, replica.weights().sha256());
      EXPECT_EQ(ranks.receive(1 - ranks.rank(), Tag::greeting), replica.weights().sha256());
      EXPECT_NE(replica.weights().sha256(), random_weights(spec.layout, 0).sha256());
    }
  });
}

TEST(Cluster, InferredSettingsHaveAGameForEachRank) {
  const auto games_for = [](const Recipe& recipe) {
    return prepare(recipe, [](const std::string&) {}).first.actor.games;
  };
  EXPECT_EQ(games_for({.env = "cartpole", .least_games = 3}), 16);
  EXPECT_EQ(games_for({.env = "cartpole", .least_games = 40}), 40);
  EXPECT_EQ(games_for({.env = "cartpole", .overrides = {"actor.games=8"}, .least_games = 40}), 8);
}

}  // namespace
}  // namespace muzero
