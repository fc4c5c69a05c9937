#pragma once

#include "core/random.h"
#include "core/stop_signal.h"
#include "model/evaluator.h"

namespace muzero {

enum class QScaling : uint8_t { range, deviation };

/// config/fields.cc documents every setting.
struct SearchSettings {
  std::string algorithm = "gumbel";
  int simulations = 16;
  int max_depth = 0;
  int candidates = 16;
  double gumbel_visits = 50;
  double gumbel_scale = 0.1;
  QScaling gumbel_scaling = QScaling::range;
  double prior_value_share = 0;
  double puct_init = 1.25;
  double puct_base = 19652;
  double dirichlet_alpha = 0.25;
  double dirichlet_share = 0.25;
  std::vector<double> value_bounds;
  int samples = 0;
  double sample_widening = 1;
  bool blend_samples = false;
  double prior_temperature = 1;
};

/// What the search of one tree found at its root. The vectors are indexed by action.
struct SearchResult {
  /// The most visited action; under Gumbel search, the best of the most visited.
  int action = 0;
  std::vector<int> visits;
  /// Zero where an action was not visited.
  std::vector<float> q;
  /// The training target: shares of the visits, or Gumbel's improved policy.
  std::vector<float> policy;
  /// The mean of the network's value and all the returns backed up.
  float root_value = 0;
  /// What value targets bootstrap from. Sequential halving forces visits onto bad moves, so
  /// under Gumbel search this is the improved policy's expected Q, not the mean. See also
  /// `prior_value_share`.
  float target_value = 0;
  /// If actions were sampled, the fields above refer to edges, and this has each edge's action.
  std::vector<float> samples = {};
  /// If it is not empty, this continuous action is played in place of the chosen edge's.
  std::vector<float> blend = {};
  /// With per-player values, these hold `target_value` and each action's `q` for every player,
  /// starting with the mover.
  std::vector<float> player_values = {}, player_q = {};

  /// How much better than `target_value` an edge looks, or 0 if it was not tried.
  float advantage(size_t edge) const {
    return edge < visits.size() && visits[edge] > 0 ? q[edge] - target_value : 0;
  }
  /// Appends each player's advantage, if there are per-player values.
  void append_player_advantages(size_t edge, std::vector<float>& advantages) const {
    const bool tried = edge < visits.size() && visits[edge] > 0;
    for (size_t seat = 0; seat < player_values.size(); ++seat) {
      advantages.push_back(
          tried ? player_q[edge * player_values.size() + seat] - player_values[seat] : 0);
    }
  }
};

/// A node of a finished tree, with the edge that leads to it.
struct SearchNode {
  int parent = -1;  // its place in the list
  int slot = 0;
  int action = 0;
  int visits = 0;
  float prior = 0, reward = 0, q = 0, network_value = 0;
  bool chance = false;
};

/// Draws in proportion to visits^(1 / temperature). At 0, or with no visits, it is result.action.
int sample_action(const SearchResult& result, double temperature, Random& random);

/// Grows many trees together, one leaf each for every call of the evaluator. All its memory is
/// reserved on creation.
class Search {
 public:
  static std::unique_ptr<Search> create(const SearchSettings& settings, int actions, int capacity,
                                        const StopSignal* stop = nullptr);
  /// How many slots the evaluator needs.
  static int slots(const SearchSettings& settings, int capacity) {
    return capacity * (settings.simulations + 1);
  }
  static double bytes_per_tree(const SearchSettings& settings, int actions);

  virtual ~Search() = default;

  /// Tree i starts from the evaluator's slot i, with row i of `roots` and of `legal`, which may be
  /// empty. With one random stream for each tree the roots get noise, and with none they do not.
  /// The results hold until the next run.
  virtual std::span<const SearchResult> run(Evaluator& evaluator, int trees,
                                            const Predictions& roots,
                                            std::span<const uint8_t> legal,
                                            std::span<Random> noise) = 0;
  /// Whether the noise already makes a result's action a sample, so that no temperature applies.
  virtual bool samples_its_action() const = 0;
  /// A tree of the last run, with parents before their children. An edge with several random
  /// outcomes shows only one of them.
  virtual std::vector<SearchNode> nodes(int tree) const = 0;
};

using SearchFactory = std::unique_ptr<Search> (*)(const SearchSettings&, int actions, int capacity,
                                                  const StopSignal*);
/// See register_selection_rule. It always returns true.
bool register_search(const std::string& algorithm, SearchFactory factory);
/// The values that search.algorithm can have.
std::vector<std::string> search_algorithms();

}  // namespace muzero
