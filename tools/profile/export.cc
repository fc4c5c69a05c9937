#include "profile/export.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/text.h"
#include "page/page.h"
#include "profile/call_tree.h"
#include "profile/explain.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

using Json = nlohmann::json;

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<size_t> stack_of(const std::vector<Frame>& frames, size_t frame) {
  std::vector<size_t> stack;
  for (; frame != 0; frame = frames[frame].parent) stack.push_back(frame);
  std::ranges::reverse(stack);
  return stack;
}

/// One track as a Speedscope profile of the "evented" type.
Json evented_profile(const Track& track, int64_t origin) {
  Json events = Json::array();
  // Speedscope refuses time that runs backwards, as it would between overlapping siblings.
  int64_t now = 0;
  const auto add = [&](const char* type, const Slice& slice, int64_t time) {
    now = std::max(now, time - origin);
    events.push_back({{"type", type}, {"frame", slice.label}, {"at", now}});
  };
  walk(
      track, [&](const Slice& slice) { add("O", slice, slice.start); },
      [&](const Slice& slice, int64_t) { add("C", slice, slice.end); });
  return {{"type", "evented"}, {"name", track.name}, {"unit", "nanoseconds"},
          {"startValue", 0},   {"endValue", now},    {"events", std::move(events)}};
}

/// Rounds each frame's self time to whole microseconds. The rounding error is carried to the next
/// frame of the same name, so thousands of tiny frames still add up to their function's time and to
/// the run's.
std::vector<double> self_microseconds(const std::vector<Frame>& frames) {
  std::vector<size_t> by_name(frames.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::ranges::stable_sort(by_name, {}, [&](size_t i) { return std::string_view(frames[i].name); });
  std::vector<double> rounded(frames.size());
  double carried = 0;
  for (const size_t i : by_name) {
    if (frames[i].self_seconds <= 0) continue;
    const double wanted = 1e6 * frames[i].self_seconds + carried;
    rounded[i] = std::floor(wanted + 0.5);
    carried = wanted - rounded[i];
  }
  return rounded;
}

/// The frames for the page's flame graph. Only the widest are kept. The rest become one frame below
/// each parent, or they would look like the parent's self time.
Json flame_data(const Profile& profile) {
  constexpr size_t kMaxPageFrames = 100'000;
  const std::vector<Frame> frames = call_tree(profile);
  double too_narrow = 0;
  if (frames.size() > kMaxPageFrames) {
    std::vector<double> widths;
    for (const Frame& frame : frames) widths.push_back(frame.total_seconds);
    std::ranges::nth_element(widths, widths.begin() + kMaxPageFrames, std::greater());
    too_narrow = widths[kMaxPageFrames];
  }
  const auto is_kept = [&](size_t i) { return i == 0 || frames[i].total_seconds > too_narrow; };
  std::vector<size_t> indices(frames.size());
  std::map<size_t, double> left_out;
  Json kept = Json::array();
  for (size_t i = 0; i < frames.size(); ++i) {
    const Frame& frame = frames[i];
    if (is_kept(i)) {
      indices[i] = kept.size();
      kept.push_back({frame.name, indices[frame.parent], frame.total_seconds, frame.estimated});
    } else if (is_kept(frame.parent) && frame.total_seconds > 0) {
      left_out[frame.parent] += frame.total_seconds;
    }
  }
  for (const auto& [parent, width] : left_out)
    kept.push_back({"(shorter calls)", indices[parent], width, frames[parent].estimated});
  return kept;
}

/// A browser cannot hold millions of slices, so it gets the longest.
Json timeline_data(const Timeline& timeline) {
  constexpr size_t kMaxPageSlices = 200'000;
  std::vector<int64_t> lengths;
  for (const Track& track : timeline.tracks) {
    for (const Slice& slice : track.slices) lengths.push_back(slice.end - slice.start);
  }
  size_t room = std::min(lengths.size(), kMaxPageSlices);
  std::ranges::nth_element(lengths, lengths.begin() + static_cast<ptrdiff_t>(room - 1),
                           std::greater());
  const int64_t shortest = lengths[room - 1];
  room -= std::ranges::count_if(lengths, [&](int64_t length) { return length > shortest; });
  const int64_t origin = timeline.span().start;
  Json data{{"left_out", lengths.size() - std::min(lengths.size(), kMaxPageSlices)}};
  std::map<uint32_t, size_t> indices;
  for (const Track& track : timeline.tracks) {
    // Each slice is four numbers: start, length, depth and name index.
    Json packed_slices = Json::array();
    for (const Slice& slice : track.slices) {
      const int64_t length = slice.end - slice.start;
      if (length < shortest || (length == shortest && room == 0)) continue;
      room -= length == shortest ? 1 : 0;
      const auto [entry, is_new] = indices.try_emplace(slice.label, indices.size());
      if (is_new) data["names"].push_back(timeline.labels[slice.label].name);
      for (const int64_t number : {slice.start - origin, length, int64_t{slice.depth},
                                   static_cast<int64_t>(entry->second)})
        packed_slices.push_back(number);
    }
    data["tracks"].push_back({{"name", track.name}, {"slices", std::move(packed_slices)}});
  }
  return data;
}

}  // namespace

std::string summary_text(const Profile& profile) {
  const auto count = [](auto number) { return with_commas(static_cast<double>(number)); };
  if (profile.timeline) {
    return fmt::format("{} slices on {} threads over {}.", count(profile.timeline->slice_count()),
                       profile.timeline->tracks.size(), duration_text(profile.total_seconds));
  }
  std::string text = fmt::format("{} {}", count(profile.total_calls),
                                 profile.sampled ? "samples on the stack" : "calls");
  if (profile.primitive_calls != profile.total_calls)
    text += fmt::format(" ({} {})", count(profile.primitive_calls),
                        profile.sampled ? "direct" : "primitive");
  text += fmt::format(" in {:.3f} s.", profile.total_seconds);
  if (!profile.has_totals)
    return text + " These are the rows' sums: the whole run's totals are not given.";
  if (!profile.partial || profile.total_seconds <= 0) return text;
  return fmt::format(
      "{} Its {}{} rows cover {:.3f} s, {:.1f}% of the run.", text, profile.rows.size(),
      profile.rows_before_reduction ? " of " + count(*profile.rows_before_reduction) : "",
      profile.self_seconds(), 100 * profile.self_seconds() / profile.total_seconds);
}

std::string to_folded(const Profile& profile) {
  const std::vector<Frame> frames = call_tree(profile);
  const std::vector<double> microseconds = self_microseconds(frames);
  std::string text;
  for (size_t i = 1; i < frames.size(); ++i) {
    if (microseconds[i] <= 0) continue;
    std::vector<std::string> names;
    for (const size_t frame : stack_of(frames, i)) {
      names.push_back(printable(frames[frame].name));
      std::ranges::replace(names.back(), ';', ',');
    }
    text += fmt::format("{} {:.0f}\n", join(names, ";"), microseconds[i]);
  }
  return text;
}

std::string to_speedscope(const Profile& profile) {
  Json names = Json::array();
  Json profiles = Json::array();
  if (profile.timeline) {
    for (const Label& label : profile.timeline->labels) names.push_back({{"name", label.name}});
    const int64_t origin = profile.timeline->span().start;
    for (const Track& track : profile.timeline->tracks)
      profiles.push_back(evented_profile(track, origin));
  } else {
    const std::vector<Frame> frames = call_tree(profile);
    std::map<std::string, size_t> indices;
    Json samples = Json::array();
    Json weights = Json::array();
    for (size_t i = 1; i < frames.size(); ++i) {
      if (indices.try_emplace(frames[i].name, indices.size()).second)
        names.push_back({{"name", frames[i].name}});
      if (frames[i].self_seconds <= 0) continue;
      std::vector<size_t> stack = stack_of(frames, i);
      for (size_t& frame : stack) frame = indices[frames[frame].name];
      samples.push_back(stack);
      weights.push_back(frames[i].self_seconds);
    }
    profiles.push_back({{"type", "sampled"},
                        {"name", profile.title},
                        {"unit", "seconds"},
                        {"startValue", 0},
                        {"endValue", frames[0].total_seconds},
                        {"samples", samples},
                        {"weights", weights}});
  }
  return json_text({{"$schema", "https://www.speedscope.app/file-format-schema.json"},
                    {"name", profile.title},
                    {"shared", {{"frames", names}}},
                    {"profiles", std::move(profiles)}});
}

std::string to_page(const std::vector<Profile>& profiles) {
  Json all = Json::array();
  for (const Profile& profile : profiles) {
    Json data{
        {"title", profile.title},           {"summary", summary_text(profile)},
        {"seconds", profile.total_seconds}, {"flat", !profile.timeline && profile.edges.empty()},
        {"frames", flame_data(profile)},    {"rows", Json::array()},
        {"findings", Json::array()}};
    for (const Row& row : profile.rows)
      data["rows"].push_back({row.name, row.calls, row.self_seconds, row.total_seconds});
    for (const Finding& finding : explain(profile))
      data["findings"].push_back({finding.title, finding.evidence, finding.remedy});
    if (profile.timeline) data["timeline"] = timeline_data(*profile.timeline);
    all.push_back(std::move(data));
  }
  return offline_page(profiles[0].title, json_text(all), {"flame", "timeline", "profile"});
}

}  // namespace muzero::profile
