#pragma once

#include <optional>

#include "core/files.h"
#include "metrics/tensorboard.h"

namespace muzero {

inline constexpr const char* kMetricsFile = "metrics.jsonl";

/// The metric of that name, if it has been reported.
std::optional<double> find_metric(const Scalars& metrics, std::string_view key);

/// Formats whole numbers in full, and other numbers to six digits.
std::string metric_text(double value);
std::string metrics_line(int64_t env_steps, const Scalars& metrics);

/// The size of a metrics file up to its last complete line whose step is at most `last_step`.
size_t metrics_size_through(std::string_view file, int64_t last_step);

/// Reads a run's metrics, in which each line has `env_steps`. It leaves out a last line that is
/// still being written, and returns no lines if the file has been deleted.
std::vector<Scalars> read_metrics(const Path& run);

}  // namespace muzero
