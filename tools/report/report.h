#pragma once

#include <nlohmann/json.hpp>

#include "metrics/diagnosis.h"
#include "report/episode.h"

namespace muzero::report {

/// What a report shows of one run. `lines` are the lines of its metrics file.
struct RunRecord {
  Path folder;
  Settings settings;
  std::vector<Scalars> lines;
  std::vector<Warning> warnings;
  /// From compare_with_baselines and rate_kept_weights, or a sentence on why they were not played.
  Json baselines = nullptr, ratings = nullptr;
};

/// Each path is a run, which may be in progress, a folder of runs, or a sweep.
std::vector<RunRecord> read_runs(const std::vector<std::string>& paths);

/// A row for each line of each run's metrics.
std::string to_csv(const std::vector<RunRecord>& runs);

/// The report as one HTML page. `episode` is from record_episode, or is a sentence on why there is
/// none. `sweeps` is a list of what read_sweep gives.
std::string to_page(const std::vector<RunRecord>& runs, const Json& sweeps, const Json& episode,
                    const std::string& group_by);

}  // namespace muzero::report
