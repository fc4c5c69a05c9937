#pragma once

#include "train/actor.h"
#include "train/checkpoints.h"
#include "train/reanalysis.h"
#include "train/tally.h"

namespace muzero {

/// The heart of a run. In a round the actors play with the weights last published, while the
/// learner samples what earlier rounds committed. Neither sees the other's work until the round
/// ends, so the result is the same however the threads are scheduled.
class Rounds {
 public:
  struct Counts {
    int64_t env_steps = 0;
    int64_t updates = 0;
    int64_t episodes = 0;
    int64_t paced_steps = 0;        // whose updates have been made
    int64_t published_updates = 0;  // behind the actors' weights
  };

  /// The arguments must outlive it, but for the weights.
  Rounds(const Settings& settings, const EnvironmentSource& source, const Network& network,
         const Weights& weights, ThreadPool& pool, Notify notify);

  void play_and_learn();

  const Counts& counts() const { return counts_; }
  Tally& tally() { return tally_; }
  Replay& replay() { return replay_; }
  /// The learner's latest. Throws if they are no longer numbers.
  Weights weights() const;

  void save(ByteWriter& writer);
  /// After the replay has its chunks.
  void restore(ByteReader& reader);

 private:
  double progress() const;
  double temperature() const;
  int64_t take_updates_due();
  void learn(int64_t updates);
  void commit();
  [[noreturn]] void report_divergence() const;

  const Settings& settings_;
  const Network& network_;
  ThreadPool& pool_;
  Notify notify_;
  bool take_turns_;
  bool in_round_ = false;  // still set if a round failed, and the games are ahead of the replay
  std::unique_ptr<Learner> learner_;
  std::unique_ptr<Model> model_;
  Weights published_;
  Actors actors_;
  std::optional<Reanalysis> reanalysis_;
  Replay replay_;
  Sampler sampler_;
  std::vector<float> root_values_;
  Counts counts_;
  Tally tally_;
  SupportWatch support_watch_;
};

}  // namespace muzero
