#include "selfplay/reanalysis.h"

#include "agent/backends.h"
#include "core/trace.h"

namespace muzero {
namespace {

size_t batch_for(const SelfPlaySettings& settings) { return settings.compute.on_cpu() ? 48 : 512; }

}  // namespace

ReanalysisRequest draw_request(const Replay& replay, const InputLayout& input, uint64_t seed,
                               uint64_t number) {
  Random random(seed, Stream::reanalysis, number);
  const Replay::Draw draw = replay.draw(random);
  // The excerpt has one extra move, for the action that led to the oldest frame.
  return {draw.position, number,
          draw.episode->excerpt(std::max(draw.move - input.history(), 0), draw.move + 1)};
}

void read_request(const ReanalysisRequest& request, const InputLayout& input, FrameHistory& history,
                  std::span<uint8_t> legal) {
  thread_local std::vector<uint8_t> frame;
  frame.resize(input.frame_bytes());
  const Episode& recent = request.recent;
  history.clear();
  for (int at = std::max(recent.length() - input.history(), 0); at < recent.length(); ++at) {
    recent.read_frame(at, frame);
    history.push(frame, at > 0 ? recent.moves[at - 1].action : kNoAction);
  }
  recent.read_legal(recent.length() - 1, legal);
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

void Reanalysis::begin(std::vector<ReanalysisRequest> requests) {
  requests_ = std::move(requests);
  results_.resize(requests_.size());
}

void Reanalysis::search(int task) {
  Planner& planner = planners_[task];
  FrameHistory history(spec_.input);
  std::vector<uint8_t> legal(spec_.actions.count);
  const size_t batch = batch_for(settings_);
  for (size_t first = task * batch; first < requests_.size(); first += tasks() * batch) {
    std::vector<Random> noise;
    for (const PhaseScope scope(Phase::replay);
         const ReanalysisRequest& request :
         std::span(requests_).subspan(first, std::min(batch, requests_.size() - first))) {
      read_request(request, spec_.input, history, legal);
      planner.add(history, legal, rules_.get(),
                  Random(settings_.seed, Stream::reanalysis, request.number, 2));
      noise.emplace_back(settings_.seed, Stream::reanalysis, request.number, 1);
    }
    for (size_t i = first; const SearchResult& result : planner.search(noise)) {
      results_[i] = {requests_[i].position, result.target_value, result.policy, result.samples};
      ++i;
    }
  }
}

}  // namespace muzero
