#include "agent/kept_weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

constexpr const char* kKeptFolder = "weights";

std::optional<int64_t> parse_steps(const std::string& text) {
  const double steps = parse_number(text).value_or(-1);
  if (!(steps >= 0 && steps <= 1e15) || steps != static_cast<double>(static_cast<int64_t>(steps)))
    return std::nullopt;
  return static_cast<int64_t>(steps);
}

std::string kept_text(std::span<const int64_t> kept) {
  constexpr size_t kShown = 4;
  if (kept.empty()) return "it kept none, since checkpoint.keep_steps was 0 or was not reached";
  if (kept.size() <= 2 * kShown) return fmt::format("it has {}", fmt::join(kept, ", "));
  return fmt::format("it has {} … {}", fmt::join(kept.first(kShown), ", "),
                     fmt::join(kept.last(kShown), ", "));
}

}  // namespace

Path kept_weights_file(const Path& run, int64_t steps) {
  return run / kKeptFolder / fmt::format("{}.safetensors", steps);
}

std::vector<int64_t> kept_steps(const Path& run) {
  std::vector<int64_t> kept;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(run / kKeptFolder, absent)) {
    const std::optional<int64_t> steps = parse_steps(entry.path().stem().string());
    if (steps && entry.path() == kept_weights_file(run, *steps)) kept.push_back(*steps);
  }
  std::ranges::sort(kept);
  return kept;
}

Path weights_file(const Path& run, const std::string& which) {
  const bool is_named = which == "latest" || which == "best";
  const std::optional<int64_t> steps = parse_steps(which);
  if (!is_named && !steps)
    throw InputError(
        fmt::format("the weights are 'latest', 'best' or a number of steps, and not '{}'", which));
  if (!std::filesystem::is_directory(run)) {
    if (is_named) return run;
    throw InputError(fmt::format(
        "{} is one file: for the weights of {} steps, name the run's folder", run.string(), which));
  }
  Path file = steps ? kept_weights_file(run, *steps) : run / (which + ".safetensors");
  if (std::filesystem::exists(file)) return file;
  if (steps)
    throw InputError(fmt::format("{} has no weights from {} steps: {}", run.string(), *steps,
                                 kept_text(kept_steps(run))));
  throw InputError(fmt::format("{} has no {}: it is not a run, or has not reached a checkpoint",
                               run.string(), file.filename().string()));
}

}  // namespace muzero
