#include "train/stage.h"

#include "agent/backends.h"

namespace muzero {
namespace {

GameRange games_of(const Team& team) {
  const size_t actor = team.rank() - team.actors[0];
  return {team.first_game(actor), team.first_game(actor + 1) - team.first_game(actor)};
}

}  // namespace

Stage::Stage(const Settings& settings, const EnvironmentSource& source, const Network& network,
             const Team& team, ThreadPool& pool, bool beside_learner, const StopSignal* stop)
    : team_(team),
      weights_(team.transport, Tag::weights),
      target_weights_(team.transport, Tag::target_weights),
      model_(make_model(settings, network, pool)),
      actors_(settings, source, {network, *model_, settings.search, stop}, games_of(team),
              Actors::count_for(settings, source, games_of(team).count, beside_learner), pool) {
  if (settings.reanalyse.share > 0) reanalysis_.emplace(settings, source, network, pool, stop);
}

void Stage::load_weights(int64_t version) {
  if (weights_.advance_to(version)) model_->load(weights_.copy());
}

Command Stage::take_order() {
  order_ = unpacked<Order>(team_.transport.receive(0, Tag::order));
  if (order_.command == Command::save) save_games();
  if (order_.command == Command::restore) restore_games();
  if (order_.command != Command::play) return order_.command;
  load_weights(order_.weights_version);
  queries_from_.assign(1, order_.queries.size());
  if (!reanalysis_) return Command::play;
  for (int learner = 1; learner < team_.learners; ++learner) {
    auto other = unpacked<Order>(team_.transport.receive(learner, Tag::order));
    queries_from_.push_back(other.queries.size());
    std::ranges::move(other.queries, std::back_inserter(order_.queries));
  }
  if (target_weights_.advance_to(order_.target_version)) reanalysis_->load(target_weights_.copy());
  reanalysis_->begin(std::move(order_.queries));
  return Command::play;
}

void Stage::work(int task) {
  task < actors_.size() ? actors_[task].play_round(order_.temperature, order_.updates)
                        : reanalysis_->search(task - actors_.size());
}

void Stage::deliver() {
  const TraceScope scope(Phase::replay);
  std::vector<Harvest> harvests(team_.learners);
  for (Actor& actor : actors_) {
    harvests[0].seconds += actor.seconds();
    for (std::vector<Episode>& pieces : actor.pieces()) {
      for (Episode& piece : pieces)
        harvests[team_.shard_of(piece.game)].pieces.push_back(std::move(piece));
    }
  }
  for (size_t learner = 0, next = 0; learner < harvests.size(); ++learner) {
    for (size_t i = 0; reanalysis_ && i < queries_from_[learner]; ++i)
      harvests[learner].revisions.push_back(reanalysis_->revision(next++));
    team_.transport.send(static_cast<int>(learner), Tag::harvest, packed(harvests[learner]));
  }
}

void Stage::save_games() {
  Order reply;
  for (Actor& actor : actors_) actor.save(reply.games, order_.with_environments);
  team_.transport.send(0, Tag::games, packed(reply));
}

void Stage::restore_games() {
  std::span<const std::string> games = order_.games;
  std::string restarted;
  for (Actor& actor : actors_) actor.restore(games, order_.env_steps, restarted);
  team_.transport.send(0, Tag::games, restarted);
}

void act_until_stopped(const Settings& settings, const EnvironmentSource& source,
                       const Network& network, const Team& team,
                       const std::function<void()>& started) {
  ThreadPool pool(thread_count(settings));
  Stage stage(settings, source, network, team, pool, false);
  started();
  const PhaseRecording recording;
  PerWorker<Timings> timings(team.transport, Tag::timings);
  Stopwatch since_told;
  for (Command command{}; (command = stage.take_order()) != Command::stop;) {
    if (command != Command::play) continue;
    pool.for_each(stage.tasks(), [&](int task) { stage.work(task); });
    stage.deliver();
    if (since_told.seconds() < 1) continue;
    timings.set({recording.seconds(), pool.size()});
    since_told = {};
  }
  timings.set({recording.seconds(), pool.size()}, true);
}

}  // namespace muzero
