#include "profile/devices.h"

#include <algorithm>
#include <map>

#include "profile/names.h"

namespace muzero::profile {
namespace {

bool matches_any(std::string_view text, std::initializer_list<const char*> patterns) {
  return std::ranges::any_of(patterns,
                             [&](const char* pattern) { return matches_pattern(text, pattern); });
}

/// Kineto's categories come in two generations: Kernel, Memcpy, Runtime and Operator are the older
/// names of kernel, gpu_memcpy, cuda_runtime and cpu_op.
Activity activity_of(const Label& label) {
  const auto& [name, category] = label;
  if (matches_any(category, {"gpu_user_annotation", "cuda_sync", "cuda_profiler_range"}))
    return Activity::device_marker;
  if (category == "mtia_ccp_events")
    return name.starts_with("event_") ? Activity::device_marker : Activity::device_work;
  if (matches_any(category, {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset"}))
    return Activity::device_work;
  if (category == "Trace" || category == "overhead") return Activity::profiler;
  // TensorFlow and JAX give no categories.
  if (matches_any(category, {"runtime", "*_runtime", "*_driver"}) ||
      matches_any(name, {"cuLaunch*", "cudaLaunch*"})) {
    return matches_any(name, {"*synchronize*", "*memcpy*"}) ? Activity::blocking_call
                                                            : Activity::runtime_call;
  }
  if (is_data_loader(name)) return Activity::data_loading;
  return matches_any(category, {"cpu_op", "operator"}) ? Activity::host_operator : Activity::other;
}

}  // namespace

DeviceMap::DeviceMap(const Timeline& timeline) {
  for (const Label& label : timeline.labels) activities_.push_back(activity_of(label));
  std::map<std::pair<int, std::string>, Tracks> streams;
  for (const Track& track : timeline.tracks) {
    if (track.asynchronous) continue;
    const auto has_only = [&](Activity first, Activity second) {
      return std::ranges::all_of(track.slices, [&](const Slice& slice) {
        return activity(slice.label) == first || activity(slice.label) == second;
      });
    };
    if (track.process.starts_with("/device:GPU:")) {
      // Beside the streams, TensorFlow and JAX draw the same time again by step and by operator.
      if (contains_pattern(track.name, "stream"))
        streams[{track.trace, track.process}].push_back(&track);
    } else if (has_only(Activity::device_work, Activity::device_marker)) {
      streams[{track.trace, track.process}].push_back(&track);
    } else if (!has_only(Activity::profiler, Activity::profiler)) {
      host_threads_.push_back(&track);
    }
  }
  std::vector<bool> is_kernel(timeline.labels.size());
  for (const auto& [key, tracks] : streams) {
    bool has_work = false;
    for (const Track* track : tracks) {
      for (const Slice& slice : track->slices) {
        if (is_work(slice)) {
          is_kernel[slice.label] = true;
          has_work = true;
        }
      }
    }
    if (has_work) devices_.push_back({key.second, key.first, tracks});
  }
  for (size_t label = 0; label < is_kernel.size(); ++label) {
    if (is_kernel[label]) kernel_names_.insert(timeline.labels[label].name);
  }
}

}  // namespace muzero::profile
