#include "profile/call_tree.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "profile/call_graph.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

constexpr size_t kMaxFrames = 200'000;
constexpr size_t kMaxStackDepth = 400;

void add_track(const Timeline& timeline, const Track& track, std::vector<Frame>& frames) {
  std::vector<size_t> stack{frames.size()};
  frames.push_back({track.name});
  std::unordered_map<uint64_t, size_t> children;
  const auto enter = [&](const Slice& slice) {
    // Past the depth limit slices are drawn side by side, so each keeps its own time.
    const size_t parent = stack[std::min(stack.size(), kMaxStackDepth - 1) - 1];
    const uint64_t key = parent << 32 | slice.label;
    if (!children.contains(key) && frames.size() < 10 * kMaxFrames) {
      children[key] = frames.size();
      frames.push_back({timeline.labels[slice.label].name, parent});
    }
    const auto child = children.find(key);
    stack.push_back(child != children.end() ? child->second : stack.back());
  };
  walk(track, enter, [&](const Slice&, int64_t self) {
    frames[stack.back()].self_seconds += seconds(self);
    stack.pop_back();
  });
}

/// Unfolds a call graph into stacks. It first chooses the stacks, and then divides each call's self
/// time among those that the call is on. No time is lost, however few stacks there is room for.
class StackEstimator {
 public:
  StackEstimator(const Profile& profile, std::vector<Frame>& frames)
      : graph_(call_graph(profile)),
        frames_(frames),
        min_seconds_(2e-5 * profile.self_seconds()),
        expanded_(graph_.functions.size()) {}

  void estimate() {
    for (pending_.emplace(1, 0); !pending_.empty();) {
      const size_t frame = pending_.top().second;
      pending_.pop();
      expand(frame);
    }
    // Shares along a cycle count some time twice. Each pass corrects one more level of the tree.
    const size_t depth = std::ranges::max(nodes_, {}, &Node::depth).depth;
    for (size_t pass = 0; pass < depth; ++pass) normalise_shares();
    const std::vector<double> fractions = site_fractions();
    for (size_t i = 0; i < sites_.size(); ++i)
      frames_[sites_[i].callee].self_seconds +=
          fractions[i] * graph_.calls[sites_[i].call].self_seconds;
  }

 private:
  /// The estimator's state for the frame with the same index.
  struct Node {
    size_t function = CallGraph::kOutside;
    size_t depth = 0;
    /// The share of the function's time that falls on this stack.
    double share = 1;
  };
  /// One of the places in the tree where a call is made, from one frame to another.
  struct CallSite {
    size_t call, caller, callee;
    /// A recursive call is folded into the frame that its function already has on the stack.
    bool recursive;
  };

  /// Shares stay above zero, since they are divided by their sums.
  static constexpr double kMinShare = 1e-12;

  double share_of_callee(const CallGraph::Call& call) const {
    const Row& row = graph_.functions[call.callee].row;
    const double share = row.total_seconds > 0
                             ? call.total_seconds / row.total_seconds
                             : call.count / static_cast<double>(std::max<int64_t>(row.calls, 1));
    return std::min(share, 1.0);
  }

  bool has_several_callers(size_t function) const {
    int callers = 0;
    for (const size_t call : graph_.functions[function].incoming) {
      if (graph_.calls[call].caller != function && ++callers > 1) return true;
    }
    return false;
  }

  std::optional<size_t> find_on_stack(size_t function, size_t frame) const {
    for (; frame != 0; frame = frames_[frame].parent) {
      if (nodes_[frame].function == function) return frame;
    }
    return std::nullopt;
  }

  /// Adds a frame's children. A function's widest frame is expanded first and gets all its calls.
  /// Its other frames get only the long calls.
  void expand(size_t frame) {
    const Node node = nodes_[frame];
    const CallGraph::Function& function = graph_.functions[node.function];
    const bool widest = !expanded_[node.function];
    expanded_[node.function] = true;
    const bool estimated = frames_[frame].estimated || has_several_callers(node.function);
    for (const size_t i : function.outgoing) {
      const CallGraph::Call& call = graph_.calls[i];
      const bool small = node.share * call.total_seconds <= min_seconds_;
      if (!widest && (small || sites_.size() >= kMaxFrames)) break;
      const std::optional<size_t> outer = find_on_stack(call.callee, frame);
      sites_.push_back({i, frame, outer.value_or(frames_.size()), outer.has_value()});
      if (!outer) add_frame(call, frame, estimated);
    }
  }

  void add_frame(const CallGraph::Call& call, size_t caller, bool estimated) {
    // Past the depth limit frames are drawn side by side, so each keeps its own time.
    const bool too_deep = nodes_[caller].depth == kMaxStackDepth;
    const size_t parent = too_deep ? frames_[caller].parent : caller;
    const double share = std::max(nodes_[caller].share * share_of_callee(call), kMinShare);
    pending_.emplace(share, frames_.size());
    nodes_.push_back({call.callee, nodes_[parent].depth + 1, share});
    frames_.push_back({.name = graph_.functions[call.callee].row.name,
                       .parent = parent,
                       .estimated = estimated || call.estimated || too_deep});
  }

  /// For each call site, the fraction of its call that is made there. A call's fractions add up to
  /// 1.
  std::vector<double> site_fractions() const {
    std::vector<double> sums(graph_.calls.size());
    for (const CallSite& site : sites_) sums[site.call] += nodes_[site.caller].share;
    std::vector<double> fractions;
    fractions.reserve(sites_.size());
    for (const CallSite& site : sites_)
      fractions.push_back(nodes_[site.caller].share / sums[site.call]);
    return fractions;
  }

  void normalise_shares() {
    const std::vector<double> fractions = site_fractions();
    for (size_t i = 0; i < sites_.size(); ++i) {
      if (sites_[i].recursive) continue;
      nodes_[sites_[i].callee].share =
          std::max(fractions[i] * share_of_callee(graph_.calls[sites_[i].call]), kMinShare);
    }
  }

  CallGraph graph_;
  std::vector<Frame>& frames_;
  double min_seconds_;
  std::vector<bool> expanded_;
  std::vector<Node> nodes_{Node()};
  std::vector<CallSite> sites_;
  /// The frames that are still to be expanded, by their share.
  std::priority_queue<std::pair<double, size_t>> pending_;
};

/// Makes the frames add up to the run's total, which they miss when rows are left out, rounded or
/// negative.
void fit_to_total(const Profile& profile, std::vector<Frame>& frames) {
  double drawn = 0;
  for (const Frame& frame : frames) drawn += frame.self_seconds;
  const double total = profile.total_seconds;
  const double rounding = 0.5 * profile.resolution * static_cast<double>(profile.rows.size() + 1);
  if (total - drawn > 1e-9 * total && total > 0) {
    // A trace that was merged with a dump brings the gaps between its slices.
    const char* cause = profile.resolution > 0 ? "(lost to rounding)" : "(in no function)";
    frames.push_back({profile.partial ? "(rows not shown)" : cause, 0, total - drawn});
  } else if (drawn > total && total > 0 && profile.self_seconds() <= total + rounding) {
    for (Frame& frame : frames) frame.self_seconds *= total / drawn;
  }
}

}  // namespace

std::vector<Frame> call_tree(const Profile& profile) {
  std::vector<Frame> frames{{"all"}};
  if (profile.timeline) {
    for (const Track& track : profile.timeline->tracks) {
      if (!track.asynchronous) add_track(*profile.timeline, track, frames);
    }
  } else {
    StackEstimator(profile, frames).estimate();
    fit_to_total(profile, frames);
  }
  for (size_t i = frames.size() - 1; i > 0; --i) {
    frames[i].total_seconds += frames[i].self_seconds;
    frames[frames[i].parent].total_seconds += frames[i].total_seconds;
  }
  return frames;
}

}  // namespace muzero::profile
