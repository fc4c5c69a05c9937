#include "env/probe.h"

#include <algorithm>
#include <map>

#include "core/bytes.h"
#include "core/text.h"

namespace muzero {
namespace {

constexpr int kComparedMoves = 30;

/// One game, from wherever it stands.
struct Trial {
  explicit Trial(const EnvironmentSource& source)
      : environment(source.make(1, Purpose::training)), now(source.spaces) {
    environment->reset(0, 1, now);
  }

  std::string play(int moves) {
    Random random(0, Stream::check);
    ByteWriter record;
    for (; moves > 0 && !now.outcome.ended(); --moves) {
      const int action = random_action(now, random);
      environment->step({&action, 1}, {&now, 1});
      record(now.frame, now.outcome.rewards);
    }
    return record.bytes();
  }

  std::unique_ptr<Environment> environment;
  TimeStep now;
};

}  // namespace

double share_of_surprises(const EnvironmentSource& source, int moves) {
  constexpr double kFewestRepeats = 20;
  const std::hash<std::string_view> hash;
  Trial trial(source);
  Random random(0, Stream::check);
  std::map<std::pair<size_t, int>, size_t> results;
  double repeats = 0;
  double surprises = 0;
  for (TimeStep& now = trial.now; moves > 0 && source.spaces.low.empty(); --moves) {
    if (now.outcome.ended()) trial.environment->reset(0, random.next(), now);
    const bool starting = now.starting;
    const std::pair cause(hash(bytes_of(now.frame)), random_action(now, random));
    trial.environment->step({&cause.second, 1}, {&now, 1});
    if (starting) continue;
    const auto [earlier, is_new] = results.try_emplace(cause, hash(bytes_of(now.frame)));
    repeats += is_new ? 0 : 1;
    surprises += earlier->second != hash(bytes_of(now.frame)) ? 1 : 0;
  }
  return surprises / std::max(repeats, kFewestRepeats);
}

void play_at_random(const EnvironmentSource& source, int moves,
                    const std::function<void(const TimeStep&)>& see) {
  constexpr int kGames = 4;
  const int games = (kGames + source.group - 1) / source.group * source.group;
  const std::unique_ptr<Environment> environment = source.make(games, Purpose::training);
  std::vector<TimeStep> steps(games, TimeStep(source.spaces));
  std::vector<int> actions(games);
  Random random(0, Stream::check);
  for (int made = 0; made < moves; made += games) {
    for (int i = 0; i < games; ++i) {
      if (made == 0 || steps[i].outcome.ended()) {
        environment->reset(i, random.next(), steps[i]);
        if (!steps[i].starting) see(steps[i]);
      }
      actions[i] = random_action(steps[i], random);
    }
    environment->step(actions, steps);
    std::ranges::for_each(steps, see);
  }
}

std::vector<std::string> examine(const EnvironmentSource& source) {
  constexpr int kMoves = 1000;
  bool ended = false;
  bool paid = false;
  bool zero_sum = true;
  play_at_random(source, kMoves, [&](const TimeStep& step) {
    const auto [first, second] = step.outcome.rewards;
    ended = ended || step.outcome.ended();
    paid = paid || first != 0 || second != 0;
    zero_sum = zero_sum && (source.spaces.players == 1 || first == -second);
  });
  std::vector<std::string> findings;
  if (!ended)
    findings.emplace_back("no episode ended in random play; env.max_steps sets a time limit");
  if (!paid)
    findings.emplace_back("random play earned no reward, so learning may be slow to start");
  if (!zero_sum)
    findings.emplace_back("the players' rewards do not add up to zero, as the search assumes");

  Trial original(source);
  Trial copy(source);
  if (original.play(1) != copy.play(1) ||
      Trial(source).play(kComparedMoves) != Trial(source).play(kComparedMoves)) {
    findings.emplace_back("one seed gave two different episodes, so runs will not repeat");
  }
  original.play(3);
  const std::optional<std::string> state = original.environment->save(0);
  if (!state) {
    findings.emplace_back(
        "it cannot save its state, so a resume cuts the episodes in progress short");
    return findings;
  }
  copy.environment->restore(0, *state);
  copy.now = original.now;
  if (copy.play(kComparedMoves) != original.play(kComparedMoves)) {
    findings.emplace_back(
        "a restored state went on differently, so its saved state misses something");
  }
  return findings;
}

}  // namespace muzero
