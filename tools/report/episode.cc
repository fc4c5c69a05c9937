#include "report/episode.h"

#include <nlohmann/json.hpp>
#include <queue>

#include "core/codec.h"
#include "core/image_files.h"
#include "core/text.h"
#include "env/display.h"
#include "report/model_rollout.h"

namespace muzero::report {
namespace {

constexpr size_t kRolloutMoves = 5;
constexpr size_t kMostNodes = 40;
/// The episode continues for up to this many moves past those shown, to compute the returns.
constexpr size_t kMostUnshownMoves = 1000;

double rounded(double number) { return parse_number(fmt::format("{:g}", number)).value_or(NAN); }

Json view_of(const Match& match) {
  const Picture picture = match.environment().picture(0);
  if (!picture.rgb.empty()) {
    std::string address = "data:image/png;base64,";
    encode_base64(to_png(picture), address);
    return {{"picture", address}};
  }
  const std::string text = match.environment().text(0);
  return {
      {"text",
       printable_lines(
           text.empty() ? observation_text(match.position().frame, match.spaces()) : text, false)}};
}

std::string edge_name(const Match& match, const SearchNode& parent, const SearchNode& node) {
  if (parent.chance) return fmt::format("luck {}", node.action - match.spaces().actions);
  std::vector<float> action_vector = match.position().action_vector;
  const int action = action_of(match.planner().samples_at(parent), node.action, action_vector);
  // A game that names its moves by the position can name only those of the root.
  if (parent.parent < 0) return match.name_of({match.position().player, action, action_vector});
  return action_text(action, action_vector, match.spaces());
}

/// A node that may be shown next. The played move comes first, then the most visited node, and
/// among equals the shallowest.
struct ShownCandidate {
  bool played;
  int visits;
  int node;
  int shown_parent;

  bool operator<(const ShownCandidate& other) const {
    if (played != other.played) return other.played;
    if (visits != other.visits) return visits < other.visits;
    return node > other.node;
  }
};

/// The most visited part of the last search's tree, parents first.
Json tree_of(const Match& match, int chosen) {
  const std::vector<SearchNode> nodes = match.planner().tree(0);
  std::vector<std::vector<int>> children(nodes.size());
  for (int i = 1; i < std::ssize(nodes); ++i) children[nodes[i].parent].push_back(i);
  const auto is_chosen = [&](int i) { return nodes[i].parent == 0 && nodes[i].action == chosen; };
  Json shown = Json::array();
  std::priority_queue<ShownCandidate> frontier;
  frontier.push({.played = true, .visits = 0, .node = 0, .shown_parent = -1});
  while (!frontier.empty() && shown.size() < kMostNodes) {
    const ShownCandidate next = frontier.top();
    frontier.pop();
    const SearchNode& node = nodes[next.node];
    for (const int i : children[next.node])
      frontier.push({is_chosen(i), nodes[i].visits, i, static_cast<int>(shown.size())});
    shown.push_back({{"parent", next.shown_parent},
                     {"name", node.parent < 0 ? "" : edge_name(match, nodes[node.parent], node)},
                     {"visits", node.visits},
                     {"prior", rounded(node.prior)},
                     {"reward", rounded(node.reward)},
                     {"q", rounded(node.q)},
                     {"value", rounded(node.network_value)},
                     {"chance", node.chance},
                     {"played", next.played}});
  }
  return {{"nodes", shown}, {"left_out", nodes.size() - shown.size()}};
}

/// Subtracts the offset from the rewards, which leaves what the network learned to predict.
std::vector<Match::Turn> subtract_reward_offset(const RewardOffset& offset,
                                                std::vector<Match::Turn> turns) {
  for (int64_t move = 0; Match::Turn& turn : turns)
    turn.outcome.rewards[0] = offset.net(turn.outcome.rewards[0], move++, turn.outcome.terminated);
  return turns;
}

/// The return from each position, including the final one, for the player to move. A truncated
/// episode bootstraps from the search's value.
std::vector<double> discounted_returns(Match& match, std::span<const Match::Turn> turns,
                                       double discount) {
  const bool should_bootstrap =
      !match.position().outcome.terminated && std::ranges::max(match.position().legal) != 0;
  const int players = match.spaces().players;
  std::vector<double> return_by_seat(players);
  if (should_bootstrap) {
    const SearchResult& last = match.think();
    for (int later = 0; later < players; ++later) {
      const float if_zero_sum = later == 0 ? last.target_value : -last.target_value;
      return_by_seat[(match.position().player + later) % players] =
          last.player_values.empty() ? if_zero_sum : last.player_values[later];
    }
  }
  std::vector<double> returns(turns.size() + 1, return_by_seat[match.position().player]);
  for (size_t at = turns.size(); at-- > 0;) {
    for (int player = 0; player < players; ++player)
      return_by_seat[player] = turns[at].outcome.reward(player) + discount * return_by_seat[player];
    returns[at] = return_by_seat[turns[at].player];
  }
  return returns;
}

}  // namespace

Json record_episode(const LoadedAgent& agent, const EnvironmentSource& source, uint64_t seed,
                    int moves) {
  Match match(agent, source, Purpose::training, seed);
  Json steps = Json::array();
  std::vector<FrameHistory> histories;
  while (!match.over() && match.turns().size() < moves + kMostUnshownMoves) {
    const SearchResult& result = match.think();
    const Match::Turn turn = match.chosen_turn(result);
    if (std::ssize(histories) < moves) {
      histories.push_back(match.history());
      steps.push_back({{"view", view_of(match)},
                       {"player", turn.player},
                       {"action", match.name_of(turn)},
                       {"search_value", rounded(result.target_value)},
                       {"tree", tree_of(match, result.action)}});
    }
    match.play(turn);
  }
  const Settings& settings = agent.snapshot().settings;
  const std::vector<Match::Turn> turns =
      subtract_reward_offset(settings.reward_offset(), match.turns());
  const std::vector<double> returns = discounted_returns(match, turns, settings.targets.discount);
  ModelRollout rollout(agent.planner_setup());
  for (size_t at = 0; at < steps.size(); ++at) {
    Json ahead = Json::array();
    for (size_t then = at;
         const Predicted& predicted :
         rollout.unroll(histories[at],
                        std::span(turns).subspan(at, std::min(kRolloutMoves, turns.size() - at)))) {
      const Match::Turn& turn = turns[then++];
      ahead.push_back({{"action", match.name_of(turn)},
                       {"predicted_reward", rounded(predicted.reward)},
                       {"reward", rounded(turn.outcome.reward(turn.player))},
                       {"predicted_value", rounded(predicted.value)},
                       {"return", rounded(returns[then])}});
    }
    steps[at].update({{"reward", rounded(turns[at].outcome.reward(turns[at].player))},
                      {"return", rounded(returns[at])},
                      {"ahead", ahead}});
  }
  return {{"steps", steps},
          {"last_view", steps.size() == turns.size() ? view_of(match) : Json()},
          {"moves", turns.size()},
          {"score", match.score(0)},
          {"players", source.spaces.players},
          {"zero_sum", !agent.planner_setup().spec.values_each_player()},
          {"terminated", match.position().outcome.terminated},
          {"env_steps", agent.snapshot().env_steps}};
}

}  // namespace muzero::report
