// train_corridor [RUN]: trains an agent on the corridor, or goes on with that run, and then plays
// one episode.

#include <muzero/train.h>

#include <iostream>

#include "corridor.h"

namespace {

void play(const muzero::Agent& agent) {
  muzero::Session session = agent.session();
  Corridor game;
  game.reset(1);
  std::vector<uint8_t> frame(game.spaces().frame_bytes());
  muzero::Outcome outcome;
  while (!outcome.ended()) {
    game.observe(frame);
    const int action = session.act(frame);
    std::cout << (action == 0 ? '<' : '>');
    outcome = game.step(action);
  }
  std::cout << (outcome.terminated ? " out\n" : " still inside\n");
}

}  // namespace

int main(int argc, char** argv) try {
  play(muzero::train([] { return std::make_unique<Corridor>(); },
                     {.out = argc > 1 ? argv[1] : "runs/corridor",
                      .settings = {"train.discount=0.9"},
                      .resume = true,
                      .env_steps = 30'000}));
} catch (const muzero::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
