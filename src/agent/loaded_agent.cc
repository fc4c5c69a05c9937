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

void check_seconds(std::optional<double> seconds) {
  if (seconds && !(*seconds > 0 && *seconds < INFINITY))
    throw InputError(fmt::format(
        "the time for a move must be a positive number of seconds, and is {}", *seconds));
}

/// The generator for the random outcomes of the game's copies. Without a seed it is derived from
/// the observation, so that it still differs between positions.
Random chance_random_for(const FrameHistory& history, std::optional<uint64_t> seed, int64_t row) {
  if (seed) return {*seed, Stream::game_copies, static_cast<uint64_t>(row)};
  return {extend_hash(0, bytes_of(history.latest())), Stream::game_copies};
}

}  // namespace

Snapshot load_for_playing(const Path& path, const std::string& which) {
  Snapshot snapshot = load_snapshot(path, which);
  override_settings(snapshot.settings,
                    {"train.device=cpu", "train.threads=0", "train.precision=float32",
                     "actor.backend=auto", "env.workers=0"});
  return snapshot;
}

LoadedAgent::LoadedAgent(Snapshot snapshot, int search_threads)
    : snapshot_(std::move(snapshot)),
      spec_(snapshot_.spec()),
      pool_(snapshot_.settings.compute.acting_threads()),
      model_(make_model(snapshot_.settings.compute, spec_, pool_)),
      setup_{spec_, *model_, snapshot_.settings.search},
      search_threads_(search_threads > 0 ? search_threads : usable_cores()) {
  model_->load(snapshot_.weights);
  if (!spec_.real_rules() || EnvironmentName(snapshot_.settings.env.name).type == nullptr) return;
  const ProbeGame sample(open_environment(snapshot_.settings.env));
  rules_ = game_at(sample.now.frame, sample.environment->clone(0).get());
}

ThreadPool& LoadedAgent::search_pool() const {
  const std::scoped_lock lock(mutex_);
  if (!search_pool_) search_pool_.emplace(search_threads_);
  return *search_pool_;
}

std::unique_ptr<LongPlanner> LoadedAgent::long_planner(const StopSignal* stop) const {
  return std::make_unique<LongPlanner>(PlannerSetup{spec_, *model_, setup_.search, stop},
                                       search_pool());
}

std::unique_ptr<Game> LoadedAgent::copy_for_search(const FrameHistory& history,
                                                   const Game* game) const {
  if (!spec_.real_rules()) return nullptr;
  return game != nullptr ? game->clone() : game_at(history.latest(), rules_.get());
}

SearchResult LoadedAgent::by_action(SearchResult by_edge) const {
  if (spec_.actions.is_vector() || setup_.search.samples == 0) return by_edge;
  return merge_edges_by_action(by_edge, spec_.actions.count);
}

SearchResult LoadedAgent::plan(const Request& request) const {
  Budget budget = request.budget;
  check_seconds(budget.seconds);
  if (!budget.seconds && !budget.simulations) budget.simulations = setup_.search.simulations;
  const int simulations = checked_simulations(budget.simulations.value_or(1));
  const bool keeps_tree = request.kept != nullptr && request.game != nullptr && spec_.real_rules();
  const bool searches = simulations > 0 && (request.game != nullptr || !needs_game());
  // A seed asks for exploration noise, which only the batched search has.
  const bool is_long =
      budget.seconds ||
      (!request.seed && (keeps_tree || request.budget.calls_for_long_search(spec_.real_rules())));
  if (!searches || !is_long)
    return plan(std::array{&request.history}, request.legal, simulations, request.seed,
                request.game)[0];

  std::unique_ptr<LongPlanner> own;
  std::unique_ptr<LongPlanner>& planner = request.kept != nullptr ? *request.kept : own;
  if (!planner) planner = long_planner();
  SearchResult result =
      planner->plan(request.history, request.legal, copy_for_search(request.history, request.game),
                    chance_random_for(request.history, request.seed, 0), budget);
  if (request.seed) {
    Random random(*request.seed, Stream::move);
    result.action = sample_action(result, 1, random);
    result.blend.clear();
  }
  return by_action(std::move(result));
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
                                            std::optional<uint64_t> seed, const Game* game) const {
  constexpr int64_t kMostRows = 96;
  constexpr size_t kMaxCachedPlanners = 64;
  const int asked = checked_simulations(simulations.value_or(setup_.search.simulations));
  const int budget = game == nullptr && needs_game() ? 0 : asked;

  const int64_t count = std::ssize(histories);
  std::vector<SearchResult> results(count);
  pool_.for_ranges(
      count, std::clamp<int64_t>((count + pool_.size() - 1) / pool_.size(), 1, kMostRows),
      [&](int64_t begin, int64_t end) {
        CachedPlanner cached = take_planner(static_cast<int>(end - begin), budget);
        std::vector<Random> noise;
        for (int64_t i = begin; i < end; ++i) {
          cached.planner.add(*histories[i],
                             legal.subspan(i * spec_.actions.count, spec_.actions.count),
                             budget > 0 ? copy_for_search(*histories[i], game) : nullptr,
                             chance_random_for(*histories[i], seed, i));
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
  for (SearchResult& result : results) result = by_action(std::move(result));
  return results;
}

void LoadedAgent::add_reward_offset(int64_t moves, SearchResult& result) const {
  const auto future_offsets =
      static_cast<float>(snapshot_.settings.reward_offset().value_from(moves));
  result.root_value += future_offsets;
  result.target_value += future_offsets;
  for (size_t edge = 0; edge < result.q.size(); ++edge) {
    if (result.visits[edge] > 0) result.q[edge] += future_offsets;
  }
}

std::optional<Evaluation> LoadedAgent::evaluate(const EnvironmentSource& source,
                                                EvaluationOptions options,
                                                std::optional<int> simulations) const {
  PlannerSetup setup = setup_;
  setup.search.simulations = checked_simulations(simulations.value_or(setup.search.simulations));
  require_same_spaces(snapshot_.spaces, source.spaces, "the agent");
  options.max_steps = snapshot_.settings.env.max_steps;
  check_seconds(options.move_budget.seconds);
  const bool is_timed = options.move_budget.seconds.has_value();
  if (simulations) options.move_budget.simulations = simulations;
  const bool searches_copies = spec_.real_rules() && (is_timed || setup.search.simulations > 0);
  if (source.user_defined && (searches_copies || options.opponent_searches)) {
    const LeakCheck found = check_for_leaks(source, {.stop = options.stop});
    if (!found.finding.empty()) options.warn(found.finding);
  }
  std::optional<Evaluation> result =
      muzero::evaluate(setup, source, options, is_timed ? search_pool() : pool_);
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
