#include "profile/call_graph.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace muzero::profile {
namespace {

using Call = CallGraph::Call;
using Function = CallGraph::Function;
constexpr size_t kOutside = CallGraph::kOutside;

double capped_ratio(double part, double whole) { return part < whole ? part / whole : 1; }

class GraphBuilder {
 public:
  explicit GraphBuilder(const Profile& profile) : profile_(profile), functions_(1) {
    // A table that was printed without folders may have a name twice.
    const Profile unique = merge({Profile{.rows = profile.rows, .edges = profile.edges}, {}});
    std::map<std::string_view, size_t> index_by_name;
    for (const Row& row : unique.rows) {
      index_by_name[row.name] = functions_.size();
      Row& kept = functions_.emplace_back(row).row;
      // A profiler's correction for its own overhead can make a time negative, which no graph can
      // draw.
      kept.self_seconds = std::max(row.self_seconds, 0.0);
      kept.total_seconds = std::max(row.total_seconds, kept.self_seconds);
    }
    for (const Edge& edge : unique.edges) {
      if (index_by_name.contains(edge.caller) && index_by_name.contains(edge.callee.name))
        add_edge(index_by_name[edge.caller], index_by_name[edge.callee.name], edge);
    }
  }

  CallGraph build() && {
    for (const size_t function : longest_first()) {
      add_missing_call(function);
      rescale_self_times(functions_[function]);
    }
    for (const size_t function : longest_first()) split_enclosing_calls(function);
    connect_cycles();
    for (Function& function : functions_) {
      std::ranges::stable_sort(function.outgoing, std::greater(),
                               [&](size_t call) { return calls_[call].total_seconds; });
    }
    return {std::move(functions_), std::move(calls_)};
  }

 private:
  std::vector<size_t> longest_first() const {
    std::vector<size_t> order(functions_.size() - 1);
    std::iota(order.begin(), order.end(), 1);
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t i) { return functions_[i].row.total_seconds; });
    return order;
  }

  void add(const Call& call) {
    functions_[call.caller].outgoing.push_back(calls_.size());
    functions_[call.callee].incoming.push_back(calls_.size());
    calls_.push_back(call);
  }

  void add_edge(size_t caller, size_t callee, const Edge& edge) {
    const auto count = static_cast<double>(edge.callee.calls);
    if (edge.timed) {
      add({caller, callee, count, std::max(edge.callee.self_seconds, 0.0),
           std::max(edge.callee.total_seconds, 0.0)});
      return;
    }
    // Where only counts are known, all calls are taken to be equally long.
    const Row& row = functions_[callee].row;
    const double share = capped_ratio(count, static_cast<double>(row.calls));
    const double outermost_share =
        is_recursive(row) ? capped_ratio(count, static_cast<double>(row.primitive_calls)) : share;
    add({caller, callee, count, share * row.self_seconds, outermost_share * row.total_seconds,
         outermost_share < 1});
  }

  bool is_recursive(const Row& row) const {
    return !profile_.sampled && row.calls > row.primitive_calls;
  }

  double sum(const std::vector<size_t>& calls, double Call::* field) const {
    double result = 0;
    for (const size_t call : calls) result += calls_[call].*field;
    return result;
  }

  size_t longest(const std::vector<size_t>& calls) const {
    return std::ranges::max(calls, {}, [&](size_t call) { return calls_[call].total_seconds; });
  }

  /// Adds the calls of a function that no caller accounts for.
  void add_missing_call(size_t callee) {
    const auto& [row, incoming, outgoing] = functions_[callee];
    std::vector<size_t> from_others = incoming;
    std::erase_if(from_others, [&](size_t call) { return calls_[call].caller == callee; });
    const double count = static_cast<double>(row.calls) - sum(incoming, &Call::count);
    if (count <= 0 && !from_others.empty()) return;
    const double self = std::max(row.self_seconds - sum(incoming, &Call::self_seconds), 0.0);
    double total = std::max(row.total_seconds - sum(from_others, &Call::total_seconds), self);
    if (is_recursive(row)) {
      // Its callers' times include calls nested in these, so subtracting them takes off too much.
      total = std::max(
          total, row.total_seconds * capped_ratio(count, static_cast<double>(row.primitive_calls)));
    }
    const size_t caller = count > 0 ? kOutside : guess_lost_caller(callee, total);
    add({caller, callee, std::max(count, 1.0), self, total, caller != kOutside});
  }

  /// Two functions on one source line share a pstats key, so the callers of one are lost. This
  /// guesses that the lost caller is the function with that much time unaccounted for.
  size_t guess_lost_caller(size_t orphan, double seconds) const {
    if (profile_.edges.empty() || seconds <= 0.01 * profile_.total_seconds) return kOutside;
    for (size_t i = 1; i < functions_.size(); ++i) {
      const auto& [row, incoming, outgoing] = functions_[i];
      if (i == orphan || row.total_seconds < functions_[orphan].row.total_seconds) continue;
      const double gap = row.total_seconds - row.self_seconds - sum(outgoing, &Call::total_seconds);
      if (std::abs(gap - seconds) <= 0.1 * seconds) return i;
    }
    return kOutside;
  }

  /// Makes the longest function of each unreachable cycle a root.
  void connect_cycles() {
    std::vector<bool> reached(functions_.size());
    const auto reach_from = [&](size_t root) {
      for (std::vector<size_t> pending{root}; !pending.empty();) {
        const size_t function = pending.back();
        pending.pop_back();
        if (reached[function]) continue;
        reached[function] = true;
        for (const size_t call : functions_[function].outgoing)
          pending.push_back(calls_[call].callee);
      }
    };
    reach_from(kOutside);
    for (const size_t function : longest_first()) {
      if (reached[function]) continue;
      add({kOutside, function, 1, 0, functions_[function].row.total_seconds, true});
      reach_from(function);
    }
  }

  /// Scales the self times of the incoming calls to add up to the function's. A printed table
  /// rounds each of them, often to zero.
  void rescale_self_times(const Function& function) {
    const double seconds_sum = sum(function.incoming, &Call::self_seconds);
    const double count_sum = sum(function.incoming, &Call::count);
    for (const size_t i : function.incoming) {
      Call& call = calls_[i];
      double share = 1 / static_cast<double>(function.incoming.size());
      if (seconds_sum > 0) {
        share = call.self_seconds / seconds_sum;
      } else if (count_sum > 0) {
        share = call.count / count_sum;
      }
      call.self_seconds = share * function.row.self_seconds;
    }
  }

  /// One call of `exec` runs the whole script, and the others run the modules that it imports.
  /// Such an enclosing call becomes a function of its own, so that the rest are drawn inside it.
  void split_enclosing_calls(size_t inner) {
    constexpr int kMaxSplits = 8;
    for (int splits = 0; splits < kMaxSplits; ++splits) {
      auto& [row, incoming, outgoing] = functions_[inner];
      if (!is_recursive(row) || incoming.size() < 2 || outgoing.size() < 2) return;
      const size_t in = longest(incoming);
      const size_t out = longest(outgoing);
      const auto encloses = [&](const Call& call) {
        return call.count == 1 && call.caller != call.callee &&
               call.total_seconds > 0.99 * row.total_seconds;
      };
      if (!encloses(calls_[in]) || !encloses(calls_[out])) return;
      const Row outer{row.name, 1, 1, calls_[in].self_seconds, row.total_seconds};
      calls_[in].callee = calls_[out].caller = functions_.size();
      std::erase(incoming, in);
      std::erase(outgoing, out);
      row.self_seconds -= outer.self_seconds;
      row.total_seconds = std::min(row.total_seconds, sum(incoming, &Call::total_seconds));
      functions_.push_back({outer, {in}, {out}});
    }
  }

  const Profile& profile_;
  std::vector<Function> functions_;
  std::vector<Call> calls_;
};

}  // namespace

CallGraph call_graph(const Profile& profile) { return GraphBuilder(profile).build(); }

}  // namespace muzero::profile
