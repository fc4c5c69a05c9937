#include "selfplay/actor_pool.h"

#include "agent/backends.h"
#include "core/columns.h"

namespace muzero {
namespace {

GameRange games_of(const RankRoles& roles) {
  const size_t actor = roles.rank() - roles.actors[0];
  return {roles.first_game(actor), roles.first_game(actor + 1) - roles.first_game(actor)};
}

}  // namespace

ActorPool::ActorPool(const SelfPlaySettings& settings, const EnvironmentSource& source,
                     const ModelSpec& spec, const RankRoles& roles, ThreadPool& pool,
                     bool beside_learner, const StopSignal* stop)
    : roles_(roles),
      weights_(roles.transport, Tag::weights),
      target_weights_(roles.transport, Tag::target_weights),
      model_(make_model(settings.compute, spec, pool)),
      actors_(settings, source, {spec, *model_, settings.search, stop}, games_of(roles),
              settings.plays
                  ? Actors::count_for(settings, source, games_of(roles).count, beside_learner)
                  : 0,
              pool) {
  if (settings.reanalyses) reanalysis_.emplace(settings, source, spec, pool, stop);
}

void ActorPool::load_weights(int64_t version) {
  if (weights_.advance_to(version)) model_->load(weights_.copy());
}

CommandKind ActorPool::receive_command() {
  command_ = unpacked<ActorCommand>(roles_.transport.receive(0, Tag::command));
  if (command_.command == CommandKind::save) save_games();
  if (command_.command == CommandKind::restore) restore_games();
  if (command_.command != CommandKind::play) return command_.command;
  load_weights(command_.weights_version);
  requests_from_.assign(1, command_.requests.size());
  if (!reanalysis_) return CommandKind::play;
  for (int learner = 1; learner < roles_.learners; ++learner) {
    auto other = unpacked<ActorCommand>(roles_.transport.receive(learner, Tag::command));
    requests_from_.push_back(other.requests.size());
    std::ranges::move(other.requests, std::back_inserter(command_.requests));
  }
  if (target_weights_.advance_to(command_.target_version))
    reanalysis_->load(target_weights_.copy());
  reanalysis_->begin(std::move(command_.requests), command_.updates);
  return CommandKind::play;
}

void ActorPool::run_task(int task) {
  if (task < actors_.size()) {
    actors_[task].play_round(command_.temperature, command_.updates);
  } else {
    reanalysis_->search(task - actors_.size());
  }
}

void ActorPool::send_results() {
  const PhaseScope scope(Phase::replay);
  std::vector<ActorResults> results(roles_.learners);
  for (Actor& actor : actors_) {
    results[0].seconds += actor.seconds();
    for (std::vector<Episode>& pieces : actor.pieces()) {
      for (Episode& piece : pieces)
        results[roles_.shard_of(piece.game)].pieces.push_back(std::move(piece));
    }
  }
  for (size_t learner = 0, next = 0; learner < results.size(); ++learner) {
    for (size_t i = 0; reanalysis_ && i < requests_from_[learner]; ++i)
      results[learner].reanalysed.push_back(reanalysis_->take_result(next++));
    roles_.transport.send(static_cast<int>(learner), Tag::results, packed(results[learner]));
  }
}

void ActorPool::save_games() {
  StoredGames reply;
  for (Actor& actor : actors_) actor.save(reply.games, command_.with_environments);
  roles_.transport.send(0, Tag::games, to_columns(reply));
}

void ActorPool::restore_games() {
  const auto stored = from_columns<StoredGames>(command_.games);
  std::span<const StoredGame> games = stored.games;
  std::string restarted;
  for (Actor& actor : actors_) actor.restore(games, command_.env_steps, restarted);
  roles_.transport.send(0, Tag::games, restarted);
}

void act_until_stopped(const SelfPlaySettings& settings, const EnvironmentSource& source,
                       const ModelSpec& spec, const RankRoles& roles,
                       const std::function<void()>& started) {
  ThreadPool pool(settings.compute.thread_count());
  ActorPool actor_pool(settings, source, spec, roles, pool, false);
  started();
  const PhaseRecording recording;
  PerWorker<Timings> timings(roles.transport, Tag::timings);
  Stopwatch since_reported;
  for (CommandKind command{}; (command = actor_pool.receive_command()) != CommandKind::stop;) {
    if (command != CommandKind::play) continue;
    pool.for_each(actor_pool.tasks(), [&](int task) { actor_pool.run_task(task); });
    actor_pool.send_results();
    if (since_reported.seconds() < 1) continue;
    timings.set({recording.seconds(), pool.size()});
    since_reported = {};
  }
  timings.set({recording.seconds(), pool.size()}, true);
}

}  // namespace muzero
