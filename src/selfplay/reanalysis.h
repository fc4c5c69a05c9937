#pragma once

#include "agent/planner.h"
#include "cluster/roles.h"
#include "core/thread_pool.h"
#include "replay/replay.h"

namespace muzero {

/// Draws a run's `number`th reanalysis request: a segment of at most `moves` consecutive moves of a
/// stored episode.
ReanalysisRequest draw_request(const Replay& replay, const InputLayout& input, uint64_t seed,
                               uint64_t number, int moves = 1);
/// Fills in the frame history and legal actions of one of the request's moves.
void read_request(const ReanalysisRequest& request, int move, const InputLayout& input,
                  FrameHistory& history, std::span<uint8_t> legal);

/// Searches stored positions again, with the target network.
class Reanalysis {
 public:
  Reanalysis(const SelfPlaySettings& settings, const EnvironmentSource& source,
             const ModelSpec& spec, ThreadPool& pool, const StopSignal* stop);

  void load(const Weights& target) { model_->load(target); }
  /// Takes a round's requests. The results are stamped with `weights_version`, the version of the
  /// actors' weights, so that their age can be compared with that of self-play's targets.
  void begin(std::vector<ReanalysisRequest> requests, int64_t weights_version);
  int tasks() const { return static_cast<int>(planners_.size()); }
  void search(int task);
  Revision take_result(size_t request) { return std::move(results_[request]); }

 private:
  SelfPlaySettings settings_;
  const ModelSpec& spec_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Game> rules_;
  std::vector<Planner> planners_;
  std::vector<ReanalysisRequest> requests_;
  std::vector<Revision> results_;
};

}  // namespace muzero
