#pragma once

#include "metrics/diagnosis.h"
#include "report/episode.h"

namespace muzero::report {

/// What a report shows of one run. `lines` are the lines of its metrics file.
struct RunRecord {
  Path folder;
  Settings settings;
  std::vector<Scalars> lines;
  std::vector<Warning> warnings;
};

/// Each path is a run, which may be in progress, or a folder of runs.
std::vector<RunRecord> read_runs(const std::vector<std::string>& paths);

/// A row for each line of each run's metrics.
std::string to_csv(const std::vector<RunRecord>& runs);

/// The report as one HTML page. `episode` is from record_episode, or is a sentence on why there is
/// none.
std::string to_page(const std::vector<RunRecord>& runs, const Json& episode,
                    const std::string& group_by);

}  // namespace muzero::report
