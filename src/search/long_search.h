#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "search/budget.h"
#include "search/priors.h"
#include "search/proven_range.h"

namespace muzero {

/// Searches one position for as long as it is given, in a tree that grows and can be kept for the
/// next move. Each call of the evaluator gets many leaves of that one tree.
///
/// Gumbel search must know its simulations in advance, so this is pUCT. Exploration is scaled by
/// the spread of each node's returns, and so suits rewards of any size. A node's number is its
/// slot.
///
/// Bounds that are proven from terminal positions override the averages. See ProvenRange.
///
/// Given a PositionKey, moves that transpose share a node, and the tree becomes a graph.
class LongSearch {
 public:
  static constexpr int kFirstSlots = 256;

  struct Limits {
    int rows;  // in a call of the evaluator
    int nodes;
    int depth;  // or 0 for none
  };
  /// Identifies the position that an action leads to, together with the rewards on the way. It
  /// returns nothing for an outcome that must have a node of its own.
  using PositionKey = std::function<std::optional<uint64_t>(int slot, int action)>;

  /// The evaluator starts with kFirstSlots slots.
  LongSearch(Evaluator& evaluator, int actions, int value_width, const Limits& limits);
  static double bytes_per_node(int actions);

  /// Starts a new tree from slot 0, whose outputs are the first row of `root`. `position_key` may
  /// be empty, and must be so where each player has a value.
  void plant(const Predictions& root, std::span<const uint8_t> legal, PositionKey position_key);
  /// Keeps only the subtree of the shallowest node that matches, and returns its slot. If none near
  /// the root does, the tree must be planted again.
  std::optional<int> move_root(const std::function<bool(int slot)>& matches);
  /// The result counts the visits of earlier runs too.
  SearchResult run(const Budget& budget, const StopSignal* stop);

 private:
  static constexpr int kNoNode = -1;

  struct Edge {
    int action;
    float prior;
    int visits = 0;
    int in_flight = 0;  // descents through it whose leaves have not been evaluated yet
    int first_outcome = kNoNode;
    double q = 0;
    ProvenRange proven = {};

    bool has_value() const { return visits > 0 || proven.is_exact(); }
  };
  struct Node {
    std::vector<Edge> edges;  // likeliest first, once the node has been selected at
    PlayerTransition arrival = {};
    PerPlayer network_values = {};
    /// The count, mean and squared deviations of the mover's returns. The network's value is the
    /// first of them.
    int visits = 0;
    double mean = 0, squared_deviations = 0;
    ProvenRange proven = {};
    int next_outcome = kNoNode;  // the next random outcome of the same edge
    int depth = 0;               // counted from the root that `plant` made
    bool chance = false, varies = false, sorted = false, terminal_moves_checked = false;
  };
  struct Step {
    int node;
    Edge* edge;
  };
  using Path = std::vector<Step>;

  bool make_room(int slots);
  void expand(int slot, const Predictions& outputs, size_t row);
  /// Finds the moves that end the game at once, however unlikely the policy thinks them.
  void find_terminal_moves(int slot);
  void prove(Node& node, Edge& edge, const ProvenRange& range) const;
  void recompute_from_children(Node& node);
  static Edge& select(Node& node, double spread);
  /// Returns the node at which a descent stops, which is a new one if it has no visits. It is
  /// kNoNode if an earlier descent of the batch is already waiting for that node.
  int descend(Path& path);
  int outcome_of(const Step& step);
  /// Returns the existing node for a new edge's position. If there is none, it registers `spare`
  /// for that position and returns it.
  int transposition_of(const Step& step, int spare);
  void back_up(const Path& path, int leaf);
  /// Returns how many simulations it made, which is at least one.
  int simulate(int most);
  std::vector<int> children_of(int slot) const;
  const Edge& best_at_root() const;
  SearchResult summarize() const;

  Evaluator& evaluator_;
  int actions_, value_width_;
  Limits limits_;
  std::vector<Node> nodes_;
  std::vector<int> free_slots_;
  int root_ = kNoNode;
  PositionKey position_key_;
  std::unordered_map<uint64_t, int> slots_by_key_;
  /// The time that `find_terminal_moves` may still take.
  double terminal_check_seconds_ = 0;
  std::vector<Path> paths_;
  std::vector<int> parents_, leaf_actions_, children_;
  Predictions leaves_;
  Priors priors_;
};

}  // namespace muzero
