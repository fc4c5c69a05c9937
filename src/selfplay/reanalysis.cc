#include "selfplay/reanalysis.h"

#include "agent/backends.h"
#include "core/trace.h"

namespace muzero {
namespace {

size_t batch_for(const SelfPlaySettings& settings) { return settings.compute.on_cpu() ? 48 : 512; }

}  // namespace

ReanalysisRequest draw_request(const Replay& replay, const InputLayout& input, uint64_t seed,
                               uint64_t number, int moves) {
  Random random(seed, Stream::reanalysis, number);
  Replay::Draw draw = replay.draw(random);
  // Episodes are cut into segments of `moves` moves at a random offset, and one segment is drawn.
  // If a segment could start anywhere, an episode's first moves would be reanalysed less often than
  // the others.
  const int offset = random.below(moves);
  const auto index_in_segment = [&](int move) { return (move + offset) % moves; };
  for (int attempts = 8 * moves; attempts > 0 && draw.move > 0 && index_in_segment(draw.move) > 0;
       --attempts)
    draw = replay.draw(random);
  const int end =
      std::min(draw.move + moves - index_in_segment(draw.move), replay.ready_moves(draw.position));
  // The excerpt has one extra move, for the action that led to the oldest frame.
  return {draw.position, end - draw.move, number,
          draw.episode->excerpt(std::max(draw.move - input.history(), 0), end)};
}

void read_request(const ReanalysisRequest& request, int move, const InputLayout& input,
                  FrameHistory& history, std::span<uint8_t> legal) {
  thread_local std::vector<uint8_t> frame;
  frame.resize(input.frame_bytes());
  const Episode& recent = request.recent;
  const int end = recent.length() - request.moves + move + 1;
  history.clear();
  for (int at = std::max(end - input.history(), 0); at < end; ++at) {
    recent.read_frame(at, frame);
    history.push(frame, at > 0 ? recent.moves[at - 1].action : kNoAction);
  }
  recent.read_legal(end - 1, legal);
}

Reanalysis::Reanalysis(const SelfPlaySettings& settings, const EnvironmentSource& source,
                       const ModelSpec& spec, ThreadPool& pool, const StopSignal* stop)
    : settings_(settings), spec_(spec), model_(make_model(settings.compute, spec, pool)) {
  // Two tasks for each thread, or for a GPU, balance the load.
  int tasks = settings.compute.acts_with_torch() ? 2 : 2 * pool.size();
  if (settings.compute.actors_have_own_threads()) tasks = 1;
  for (int i = 0; i < tasks; ++i)
    planners_.emplace_back(PlannerSetup{spec, *model_, settings.search, stop}, batch_for(settings));
  if (!spec.real_rules()) return;
  const std::unique_ptr<Environment> environment = source.make(1, Purpose::training);
  TimeStep step(source.spaces);
  environment->reset(0, 0, step);
  rules_ = environment->clone(0);
  if (!rules_ || !rules_->set_position(step.frame))
    throw InputError(
        "with network.real_rules, reanalyse.share needs a game that can be set up from an "
        "observation");
}

void Reanalysis::begin(std::vector<ReanalysisRequest> requests, int64_t weights_version) {
  requests_ = std::move(requests);
  results_.clear();
  for (const ReanalysisRequest& request : requests_)
    results_.push_back({request.position, weights_version});
}

void Reanalysis::search(int task) {
  struct Position {
    size_t request;
    int move;
  };
  // A task takes whole requests, so that no other thread appends to their results.
  std::vector<Position> positions;
  for (size_t request = task; request < requests_.size(); request += tasks()) {
    for (int move = 0; move < requests_[request].moves; ++move)
      positions.push_back({request, move});
  }
  Planner& planner = planners_[task];
  FrameHistory history(spec_.input);
  std::vector<uint8_t> legal(spec_.actions.count);
  for (std::span left(positions); !left.empty();) {
    const std::span batch = left.first(std::min(batch_for(settings_), left.size()));
    left = left.subspan(batch.size());
    std::vector<Random> noise;
    std::vector<int> actions;
    std::vector<float> action_vectors;
    for (const PhaseScope scope(Phase::replay); const auto& [request, move] : batch) {
      read_request(requests_[request], move, spec_.input, history, legal);
      const uint64_t number = requests_[request].number;
      planner.add(history, legal, game_at(history.latest(), rules_.get()),
                  Random(settings_.seed, Stream::reanalysis, number, 2 * move + 2));
      noise.emplace_back(settings_.seed, Stream::reanalysis, number, 2 * move + 1);
      const Episode& recent = requests_[request].recent;
      const int at = recent.length() - requests_[request].moves + move;
      actions.push_back(recent.moves[at].action);
      std::ranges::copy(recent.action_vector(at), std::back_inserter(action_vectors));
    }
    const std::span<const SearchResult> searches = planner.search(noise);
    // An action vector that was taken need not be among the new samples.
    const bool by_vectors = spec_.actions.is_vector();
    const std::vector<PerPlayer> advantages =
        by_vectors ? planner.advantages_of(action_vectors) : std::vector<PerPlayer>();
    for (size_t row = 0; row < batch.size(); ++row) {
      const SearchResult& found = searches[row];
      Revision& result = results_[batch[row].request];
      if (by_vectors) {
        result.advantages.push_back(advantages[row][0]);
        std::copy_n(advantages[row].begin(), found.player_values.size(),
                    std::back_inserter(result.player_advantages));
      } else {
        const size_t edge = edge_of(found.samples, actions[row]);
        result.advantages.push_back(found.advantage(edge));
        found.append_player_advantages(edge, result.player_advantages);
      }
      std::ranges::copy(found.player_values, std::back_inserter(result.player_values));
      result.values.push_back(found.target_value);
      result.policies.insert(result.policies.end(), found.policy.begin(), found.policy.end());
      result.samples.insert(result.samples.end(), found.samples.begin(), found.samples.end());
    }
  }
}

}  // namespace muzero
