// Findings from how often functions were called, and what they are known to do.

#include <algorithm>
#include <set>
#include <span>

#include "core/text.h"
#include "profile/devices.h"
#include "profile/explain.h"
#include "profile/names.h"

namespace muzero::profile {
namespace {

using Patterns = std::initializer_list<const char*>;

const Patterns kReadBacks{
    "'_numpy_internal'",  "'item' of 'torch", "'cpu' of 'torch",           "'numpy' of 'torch",
    "'tolist' of 'torch", "aten::item",       "aten::_local_scalar_dense", "cuda*Synchronize",
    "block_until_ready",  "(device_get)",     "jax*array.py:*(_value)",    "'get' of 'cupy"};
const Patterns kWaits{
    "{*time.sleep}",     "{*'read*' of *",      "{*'recv*' of *", "{*'acquire' of *",
    "{*'poll' of *",     "{*select.select}",    "{*posix.read}",  "{*'control' of 'select*",
    "{*builtins.input}", "{*'get' of '_queue*", ":0(sleep)"};
const Patterns kKernels{"TFE_Py_Execute",    "TF_SessionRun",      "{*torch*conv*}",
                        "{*torch*linear}",   "{*torch*mm}",        "{*torch*matmul}",
                        "{*'run_backward'*", "aten::*convolution", "aten::*mm"};
const Patterns kModelCalls{"(forward)", "(_call_impl)", "_inference)", "(predict)",
                           "(predict_on_batch)"};
const Patterns kFrameworks{"tensorflow", "torch", "jax", "aten::"};
const Patterns kElementLoops{"(_vectorize_call", "(apply_along_axis)", "(apply_standard)",
                             "(apply_series_generator)", "(map_array)"};
const Patterns kArrayLibraries{"numpy", "scipy", "pandas", "sklearn"};

bool contains_any(const std::string& name, Patterns patterns) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return contains_pattern(name, pattern); });
}

/// A summary of the rows that pass a test.
struct Selection {
  Row sum;
  const Row* costliest = nullptr;  // the row with the most self time
  double longest_total = 0;
  int count = 0;
};

template <class Test>
Selection select(const Profile& profile, const Test& test) {
  Selection selection;
  for (const Row& row : profile.rows) {
    if (!test(row)) continue;
    selection.sum += row;
    ++selection.count;
    selection.longest_total = std::max(selection.longest_total, row.total_seconds);
    if (selection.costliest == nullptr || row.self_seconds > selection.costliest->self_seconds)
      selection.costliest = &row;
  }
  return selection;
}

Selection select_by_name(const Profile& profile, Patterns patterns) {
  return select(profile, [&](const Row& row) { return contains_any(row.name, patterns); });
}

std::string calls_text(const Row& row, double seconds) {
  const auto calls = static_cast<double>(std::max<int64_t>(row.calls, 1));
  return fmt::format("{} calls of {}, {} each", with_commas(calls), row.name,
                     duration_text(seconds / calls));
}

std::string caller_text(const Profile& profile, const Row& row) {
  const Edge* top_edge = nullptr;
  for (const Edge& edge : profile.edges) {
    if (edge.callee.name == row.name && edge.caller != row.name &&
        (top_edge == nullptr || edge.callee.calls > top_edge->callee.calls))
      top_edge = &edge;
  }
  return top_edge == nullptr ? "" : ", mostly from " + top_edge->caller;
}

std::optional<Finding> find_read_backs(const Profile& profile) {
  constexpr int64_t kMinCalls = 100;
  // A rare wait, such as the one that ends a trace, is ignored however long it takes.
  const Selection found = select(profile, [](const Row& row) {
    return row.calls >= 10 && contains_any(row.name, kReadBacks);
  });
  if (found.sum.self_seconds < 0.1 * profile.total_seconds || found.sum.calls < kMinCalls)
    return std::nullopt;
  const bool scalars =
      found.costliest->self_seconds < 1e-3 * static_cast<double>(found.costliest->calls);
  return Finding{
      "device_synchronisation", found.sum.self_seconds,
      scalars ? "Tensors are read back one scalar at a time"
              : "The host keeps waiting to read from the device",
      fmt::format("Device-to-host synchronisation takes {}: {}{}.",
                  share_text(found.sum.self_seconds, profile),
                  calls_text(*found.costliest, found.costliest->self_seconds),
                  caller_text(profile, *found.costliest)),
      "Copy each result to the host once, as a whole array, and compare and add plain numbers from "
      "then on. An `if`, max() or .item() on a tensor waits for it every time."};
}

std::optional<Finding> find_waiting(const Profile& profile) {
  const Selection waits = select(profile, [](const Row& row) {
    return std::ranges::any_of(
        kWaits, [&](const char* pattern) { return matches_pattern(row.name, pattern); });
  });
  const Selection loaders =
      select(profile, [](const Row& row) { return is_data_loader(row.name); });
  const bool loading = loaders.longest_total > waits.sum.self_seconds;
  const double seconds = std::max(loaders.longest_total, waits.sum.self_seconds);
  if (seconds < 0.2 * profile.total_seconds) return std::nullopt;
  const Row& row = *(loading ? loaders : waits).costliest;
  return Finding{"waiting", seconds, "The program is waiting on input",
                 fmt::format("Waiting takes {}: {}{}.", share_text(seconds, profile),
                             calls_text(row, row.total_seconds), caller_text(profile, row)),
                 "Fetch the next input while the present one is worked on: prefetch in a thread or "
                 "in worker processes, or cache it."};
}

/// Finds a rarely called function that loops over `inner` and spends most of its time there. It
/// compares times, since the profile may have no edges.
const Row* vectorised_parent(const Profile& profile, const Row& inner) {
  const Location location = Location::of(inner.name);
  const bool has_scalar_name =
      contains_any(location.function, {"scalar", "_single", "elementwise"});
  const Row* best = nullptr;
  for (const Row& outer : profile.rows) {
    if (outer.calls > inner.calls / 500 || outer.total_seconds < inner.total_seconds ||
        0.6 * outer.total_seconds > inner.total_seconds)
      continue;
    const bool same_file = !location.built_in() && Location::of(outer.name).file == location.file;
    const bool loops =
        contains_any(outer.name, kElementLoops) ||
        (same_file && (has_scalar_name || contains_any(location.package(), kArrayLibraries)));
    if (loops && (best == nullptr || outer.total_seconds < best->total_seconds)) best = &outer;
  }
  return best;
}

std::vector<Finding> find_scalar_loops(const Profile& profile) {
  constexpr size_t kMaxCandidates = 50;
  std::vector<const Row*> candidates;
  for (const Row& row : profile.rows) {
    const bool small = row.total_seconds < 5e-3 * static_cast<double>(row.calls);
    if (row.calls >= 1000 && small && row.total_seconds >= 0.1 * profile.total_seconds)
      candidates.push_back(&row);
  }
  // The least called come first, since helpers such as a dispatcher are called even more often than
  // the loop's body.
  std::ranges::stable_sort(
      candidates, {}, [](const Row* row) { return std::pair(row->calls, -row->total_seconds); });
  std::vector<Finding> findings;
  std::set<const Row*> explained;
  for (const Row* inner :
       std::span(candidates).first(std::min(candidates.size(), kMaxCandidates))) {
    const Row* outer = vectorised_parent(profile, *inner);
    if (outer == nullptr || !explained.insert(outer).second) continue;
    findings.push_back(
        {"scalar_loop", inner->total_seconds, "A scalar loop hides inside a vectorised call",
         fmt::format("{}, take {}. That nearly fills {}, which is called {}.",
                     calls_text(*inner, inner->total_seconds),
                     share_text(inner->total_seconds, profile), outer->name,
                     outer->calls == 1 ? "once" : fmt::format("{} times", outer->calls)),
         "The call takes arrays and then works on one element at a time in Python. Use a routine "
         "that is vectorised all the way down; a later release of the library may have one."});
  }
  return findings;
}

std::optional<Finding> find_tiny_calls(const Profile& profile, const DeviceMap& map) {
  // Phases, layers and kernels are not function calls, so they have no call overhead.
  std::set<std::string> work = map.kernel_names();
  if (profile.timeline) {
    for (const Label& label : profile.timeline->labels) {
      if (label.category == "phase" || label.category == "layer") work.insert(label.name);
    }
  }
  const Selection found = select(profile, [&](const Row& row) {
    return row.calls >= 10'000 && row.self_seconds < 50e-6 * static_cast<double>(row.calls) &&
           !work.contains(row.name) && !contains_any(row.name, kReadBacks);
  });
  if (found.sum.self_seconds < 0.25 * profile.total_seconds) return std::nullopt;
  return Finding{"tiny_calls", found.sum.self_seconds, "Tiny calls come in huge numbers",
                 fmt::format("{} calls of under 50 µs take {}. The costliest: {}{}.",
                             with_commas(static_cast<double>(found.sum.calls)),
                             share_text(found.sum.self_seconds, profile),
                             calls_text(*found.costliest, found.costliest->self_seconds),
                             caller_text(profile, *found.costliest)),
                 "Calling costs more than the work, and a profiler adds to that. Give each call a "
                 "whole batch, or move the loop into compiled code."};
}

std::optional<Finding> find_small_network_share(const Profile& profile) {
  const Selection kernels = select_by_name(profile, kKernels);
  if (kernels.count == 0 || select_by_name(profile, kFrameworks).count == 0) return std::nullopt;
  const double seconds =
      std::max(kernels.sum.self_seconds, select_by_name(profile, kModelCalls).longest_total);
  if (seconds > 0.25 * profile.total_seconds) return std::nullopt;
  return Finding{
      "small_network_share", seconds, "The network is a small share of the run",
      fmt::format("Running it takes {}{}, of which its kernels have {}, chiefly {}.",
                  share_text(seconds, profile), profile.partial ? " in the rows shown" : "",
                  duration_text(kernels.sum.self_seconds), kernels.costliest->name),
      "A faster device or a smaller network can save no more than this. Mend the code around it "
      "first."};
}

}  // namespace

void explain_calls(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings) {
  const auto add_if_found = [&](const std::optional<Finding>& finding) {
    if (finding) findings.push_back(*finding);
    return finding.has_value();
  };
  add_if_found(find_waiting(profile));
  if (profile.sampled) return;  // the other rules need counts of calls
  bool found_overhead = add_if_found(find_read_backs(profile));
  double loop_seconds = 0;
  for (const Finding& loop : find_scalar_loops(profile)) {
    findings.push_back(loop);
    loop_seconds += loop.seconds;
  }
  // A scalar loop is made of tiny calls, so they are not reported a second time.
  if (loop_seconds < 0.5 * profile.total_seconds)
    found_overhead = add_if_found(find_tiny_calls(profile, map)) || found_overhead;
  // With a device, the host's operators only launch the network, and their time is not its cost.
  if (found_overhead && map.devices().empty()) add_if_found(find_small_network_share(profile));
}

}  // namespace muzero::profile
