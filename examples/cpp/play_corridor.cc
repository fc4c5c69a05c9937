// play_corridor RUN: plays one episode with a trained agent.

#include <muzero/agent.h>

#include <iostream>

#include "corridor.h"

int main(int argc, char** argv) try {
  const muzero::Agent agent = muzero::Agent::load(argc > 1 ? argv[1] : "runs/libcorridor");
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
} catch (const muzero::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
