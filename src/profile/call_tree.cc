#include "profile/call_tree.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "profile/slices.h"

namespace muzero::profile {
namespace {

constexpr size_t kMostFrames = 200'000;
constexpr size_t kDeepest = 400;

void add_track(const Timeline& timeline, const Track& track, std::vector<Frame>& frames) {
  std::vector<size_t> stack{frames.size()};
  frames.push_back({track.name});
  std::unordered_map<uint64_t, size_t> children;
  const auto enter = [&](const Slice& slice) {
    const uint64_t key = stack.back() << 32 | slice.label;
    if (!children.contains(key) && stack.size() < kDeepest && frames.size() < 10 * kMostFrames) {
      children[key] = frames.size();
      frames.push_back({timeline.labels[slice.label].name, stack.back()});
    }
    const auto child = children.find(key);
    stack.push_back(child != children.end() ? child->second : stack.back());
  };
  walk(track, enter, [&](const Slice&, int64_t self) {
    frames[stack.back()].self_seconds += seconds(self);
    stack.pop_back();
  });
}

class Estimator {
 public:
  Estimator(const Profile& profile, std::vector<Frame>& frames)
      : rows_(profile.rows),
        frames_(frames),
        functions_(rows_.size()),
        smallest_(1e-5 * profile.total_seconds) {
    std::map<std::string_view, size_t> numbers;
    for (size_t i = 0; i < rows_.size(); ++i) numbers[rows_[i].name] = i;
    for (const Edge& edge : profile.edges) {
      if (!numbers.contains(edge.caller) || !numbers.contains(edge.callee.name) ||
          edge.caller == edge.callee.name)
        continue;
      const size_t callee = numbers[edge.callee.name];
      const Row& row = rows_[callee];
      const double share = static_cast<double>(edge.callee.calls) /
                           static_cast<double>(std::max<int64_t>(row.primitive_calls, 1));
      const double time =
          edge.timed ? edge.callee.total_seconds : row.total_seconds * std::min(share, 1.0);
      functions_[numbers[edge.caller]].calls.push_back(
          {callee, std::max(time, 0.0), edge.timed || share >= 1});
      functions_[callee].explained += time;
      ++functions_[callee].callers;
    }
    for (size_t i = 0; i < rows_.size() && !profile.edges.empty(); ++i) adopt(i);
  }

  void grow() {
    std::vector<size_t> order(rows_.size());
    for (size_t i = 0; i < order.size(); ++i) order[i] = i;
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t i) { return rows_[i].total_seconds; });
    for (const size_t i : order) {
      const double outside = rows_[i].total_seconds - functions_[i].explained;
      if (functions_[i].callers == 0 || outside > 0.05 * rows_[i].total_seconds)
        add_root(i, outside);
    }
    // A cycle that nothing calls has no root of its own.
    for (const size_t i : order) {
      if (!functions_[i].reached && rows_[i].self_seconds > 100 * smallest_)
        add_root(i, rows_[i].total_seconds);
    }
  }

 private:
  struct Call {
    size_t callee;
    double seconds;
    bool exact;
  };
  struct Function {
    std::vector<Call> calls;
    double explained = 0;
    int callers = 0;
    bool on_stack = false;
    bool reached = false;
  };

  /// Two functions on one line share a key, and one's callers are lost. The lost caller is the
  /// function with that much time unaccounted for.
  void adopt(size_t orphan) {
    const double time = rows_[orphan].total_seconds - functions_[orphan].explained;
    for (size_t i = 0; i < rows_.size() && time > 1000 * smallest_; ++i) {
      double gap = rows_[i].total_seconds - rows_[i].self_seconds;
      for (const Call& call : functions_[i].calls) gap -= call.seconds;
      if (i == orphan || std::abs(gap - time) > 0.1 * time ||
          rows_[i].total_seconds < rows_[orphan].total_seconds)
        continue;
      functions_[i].calls.push_back({orphan, time, false});
      functions_[orphan].explained += time;
      ++functions_[orphan].callers;
      return;
    }
  }

  void add_root(size_t i, double time) {
    // Where its callees are unknown they are roots too, so it has only its own time.
    const double own = rows_[i].total_seconds > 0
                           ? time * rows_[i].self_seconds / rows_[i].total_seconds
                           : rows_[i].self_seconds;
    add(i, 0, functions_[i].calls.empty() ? own : time, false, 0);
  }

  void add(size_t i, size_t parent, double time, bool estimated, size_t depth) {
    Function& function = functions_[i];
    const size_t frame = frames_.size();
    frames_.push_back({rows_[i].name, parent, std::max(time, 0.0), 0, estimated});
    function.reached = function.on_stack = true;
    double below = 0;
    for (const Call& call : function.calls)
      below += functions_[call.callee].on_stack ? 0 : call.seconds;
    const double whole =
        std::max(rows_[i].total_seconds, below + std::max(rows_[i].self_seconds, 0.0));
    const bool split = estimated || function.callers > 1 || time < 0.98 * whole;
    for (const Call& call : function.calls) {
      const double share = whole > 0 ? time * call.seconds / whole : 0;
      if (functions_[call.callee].on_stack || share <= smallest_ || depth == kDeepest ||
          frames_.size() >= kMostFrames)
        continue;
      frames_[frame].self_seconds -= share;
      add(call.callee, frame, share, split || !call.exact, depth + 1);
    }
    function.on_stack = false;
  }

  const std::vector<Row>& rows_;
  std::vector<Frame>& frames_;
  std::vector<Function> functions_;
  double smallest_;
};

}  // namespace

std::vector<Frame> call_tree(const Profile& profile) {
  std::vector<Frame> frames{{"all"}};
  if (profile.timeline) {
    for (const Track& track : profile.timeline->tracks) {
      if (!track.asynchronous) add_track(*profile.timeline, track, frames);
    }
  } else {
    Estimator(profile, frames).grow();
  }
  for (size_t i = frames.size() - 1; i > 0; --i) {
    frames[frames[i].parent].total_seconds += frames[i].total_seconds += frames[i].self_seconds;
  }
  return frames;
}

}  // namespace muzero::profile
