#include "run/progress.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "metrics/metrics_file.h"

namespace muzero {
namespace {

std::string clock_text(double seconds) {
  const auto whole = static_cast<int64_t>(std::clamp(seconds, 0.0, 1e12));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string score_text(const char* label, double score) {
  return fmt::format("{} {:.{}f}", label, score, std::abs(score) < 10 ? 2 : 1);
}

/// The most important come first.
std::vector<std::string> parts_of(const Progress& progress) {
  const auto metric = [&](const char* key) { return find_metric(progress.metrics, key); };
  std::vector<std::string> parts{fmt::format("{}%", static_cast<int>(100 * progress.done))};
  if (progress.seconds_left)
    parts.push_back(clock_text(std::ceil(*progress.seconds_left)) + " left");
  if (progress.best_evaluation) parts.push_back(score_text("best", *progress.best_evaluation));
  if (const auto score = metric("eval_return")) parts.push_back(score_text("eval", *score));
  parts.push_back(with_commas(static_cast<double>(progress.env_steps)) + " steps");
  if (const auto points = metric("ladder_points"))
    parts.push_back(
        fmt::format("mcts:{:.0f} {:.0f}%", metric("ladder_rollouts").value_or(0), 100 * *points));
  if (const auto points = metric("past_points"))
    parts.push_back(fmt::format("past {:.0f}%", 100 * *points));
  if (const auto score = metric("episode_return")) parts.push_back(score_text("return", *score));
  parts.push_back(clock_text(metric("seconds").value_or(0)) + " so far");
  if (const auto loss = metric("loss")) parts.push_back(score_text("loss", *loss));
  parts.push_back(with_commas(metric("updates").value_or(0)) + " updates");
  if (const auto rate = metric("simulations_per_thread_second"))
    parts.push_back(with_commas(*rate) + " sims/s/thread");
  if (const auto bytes = metric("replay_bytes"))
    parts.push_back("replay " + readable_bytes(*bytes));
  return parts;
}

}  // namespace

std::optional<double> TimeLeft::after_round(int64_t steps, int64_t updates, double seconds,
                                            std::optional<int64_t> last_step, double time_limit) {
  if (!first_update_ && updates > 0) first_update_ = {steps, seconds};
  double left = time_limit - seconds;
  if (last_step && first_update_ && steps > first_update_->first) {
    const auto [first_steps, first_seconds] = *first_update_;
    const double per_step = (seconds - first_seconds) / static_cast<double>(steps - first_steps);
    left = std::min(left, per_step * static_cast<double>(*last_step - steps));
  }
  if (!std::isfinite(left)) return std::nullopt;
  return std::max(left, 0.0);
}

std::string progress_text(const Progress& progress, size_t columns) {
  std::string line;
  for (const std::string& part : parts_of(progress)) {
    const std::string longer = line.empty() ? part : fmt::format("{}  {}", line, part);
    if (longer.size() > columns) break;
    line = longer;
  }
  return line;
}

}  // namespace muzero
