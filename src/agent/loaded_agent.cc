#include "agent/loaded_agent.h"

#include "agent/backends.h"
#include "core/text.h"
#include "env/checks.h"

namespace muzero {
namespace {

SearchResult merge_edges_by_action(const SearchResult& by_edge, size_t actions) {
  SearchResult result{action_of(by_edge, by_edge.action, {}),
                      std::vector<int>(actions),
                      std::vector<float>(actions),
                      std::vector<float>(actions),
                      by_edge.root_value,
                      by_edge.target_value};
  for (int edge = 0; edge < std::ssize(by_edge.visits); ++edge) {
    const int action = action_of(by_edge, edge, {});
    result.visits[action] += by_edge.visits[edge];
    result.q[action] += by_edge.q[edge];
    result.policy[action] += by_edge.policy[edge];
  }
  return result;
}

int checked_simulations(int simulations) {
  constexpr int kMostSimulations = 100'000;
  if (simulations >= 0 && simulations <= kMostSimulations) return simulations;
  throw InputError(
      fmt::format("simulations must be from 0 to {}, and is {}", kMostSimulations, simulations));
}

}  // namespace

Snapshot load_for_playing(const Path& path, const std::string& which) {
  if (which != "latest" && which != "best")
    throw InputError(fmt::format("the weights are 'latest' or 'best', and not '{}'", which));
  Snapshot snapshot = load_snapshot(path, which);
  override_settings(snapshot.settings,
                    {"train.device=cpu", "train.threads=0", "train.precision=float32",
                     "actor.backend=auto", "env.workers=0"});
  return snapshot;
}

LoadedAgent::LoadedAgent(Snapshot snapshot)
    : snapshot_(std::move(snapshot)),
      spec_(snapshot_.spec()),
      pool_(snapshot_.settings.compute.acting_threads()),
      model_(make_model(snapshot_.settings.compute, spec_, pool_)),
      setup_{spec_, *model_, snapshot_.settings.search} {
  model_->load(snapshot_.weights);
  if (!spec_.real_rules() || EnvironmentName(snapshot_.settings.env.name).type == nullptr) return;
  rules_ = open_environment(snapshot_.settings.env).make(1, Purpose::evaluation)->clone(0);
}

LoadedAgent::CachedPlanner LoadedAgent::take_planner(int rows, int simulations) const {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(cached_planners_, [&](const CachedPlanner& cached) {
      return cached.rows >= rows && cached.simulations == simulations;
    });
    if (found != cached_planners_.end()) {
      CachedPlanner cached = std::move(*found);
      cached_planners_.erase(found);
      return cached;
    }
  }
  PlannerSetup setup = setup_;
  setup.search.simulations = simulations;
  return {rows, simulations, Planner(setup, rows)};
}

std::vector<SearchResult> LoadedAgent::plan(std::span<const FrameHistory* const> histories,
                                            std::span<const uint8_t> legal,
                                            std::optional<int> simulations,
                                            std::optional<uint64_t> seed) const {
  constexpr int64_t kMostRows = 96;
  constexpr size_t kMaxCachedPlanners = 64;
  const int budget = checked_simulations(simulations.value_or(setup_.search.simulations));

  const int64_t count = std::ssize(histories);
  std::vector<SearchResult> results(count);
  pool_.for_ranges(
      count, std::clamp<int64_t>((count + pool_.size() - 1) / pool_.size(), 1, kMostRows),
      [&](int64_t begin, int64_t end) {
        CachedPlanner cached = take_planner(static_cast<int>(end - begin), budget);
        std::vector<Random> noise;
        for (int64_t i = begin; i < end; ++i) {
          cached.planner.add(
              *histories[i], legal.subspan(i * spec_.actions.count, spec_.actions.count),
              rules_.get(), Random(seed.value_or(0), Stream::game_copies, seed ? i : 0));
          if (seed) noise.emplace_back(*seed, Stream::move, i);
        }
        std::ranges::copy(cached.planner.search(noise), results.begin() + begin);
        for (size_t i = 0; i < noise.size(); ++i)
          results[begin + i].action = cached.planner.choose_edge(results[begin + i], 1, noise[i]);
        const std::scoped_lock lock(mutex_);
        if (cached_planners_.size() == kMaxCachedPlanners)
          cached_planners_.erase(cached_planners_.begin());
        cached_planners_.push_back(std::move(cached));
      });
  if (!spec_.actions.continuous() && setup_.search.samples > 0) {
    for (SearchResult& result : results)
      result = merge_edges_by_action(result, spec_.actions.count);
  }
  return results;
}

void LoadedAgent::add_reward_offset(int64_t moves, SearchResult& result) const {
  const auto to_come = static_cast<float>(snapshot_.settings.reward_offset().value_from(moves));
  result.root_value += to_come;
  result.target_value += to_come;
  for (size_t edge = 0; edge < result.q.size(); ++edge) {
    if (result.visits[edge] > 0) result.q[edge] += to_come;
  }
}

std::optional<Evaluation> LoadedAgent::evaluate(const EnvironmentSource& source,
                                                EvaluationOptions options,
                                                std::optional<int> simulations) const {
  PlannerSetup setup = setup_;
  setup.search.simulations = checked_simulations(simulations.value_or(setup.search.simulations));
  require_same_spaces(snapshot_.spaces, source.spaces, "the agent");
  options.max_steps = snapshot_.settings.env.max_steps;
  const bool searches_copies = spec_.real_rules() && setup.search.simulations > 0;
  if (source.user_defined && (searches_copies || options.opponent_searches)) {
    const LeakCheck found = check_for_leaks(source, {.stop = options.stop});
    if (!found.finding.empty()) options.warn(found.finding);
  }
  std::optional<Evaluation> result = muzero::evaluate(setup, source, options, pool_);
  if (result && result->mostly_repeats()) {
    const EnvironmentType* type = EnvironmentName(snapshot_.settings.env.name).type;
    options.warn(fmt::format(
        "only {} of the {} episodes were distinct. An agent can learn so few by heart, and the "
        "score then says little about any other position{}",
        result->distinct, options.episodes,
        type != nullptr && !type->how_to_vary.empty() ? ": " + type->how_to_vary : ""));
  }
  return result;
}

}  // namespace muzero
