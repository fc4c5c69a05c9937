#include "agent/snapshot.h"
#include "helpers.h"
#include "muzero/agent.h"

namespace muzero {
namespace {

Agent agent_with_history(const TemporaryFolder& folder) {
  Snapshot snapshot{
      settings_with("tictactoe", {"network.history=2", "network.action_history=true"})};
  snapshot.spaces = open_environment(snapshot.settings.env).spaces;
  snapshot.weights = random_weights(snapshot.spec().layout, 0);
  snapshot.masked = true;
  save_snapshot(snapshot, folder / "agent.safetensors");
  return Agent::load(folder / "agent.safetensors");
}

std::vector<uint8_t> mask_allowing(int action) {
  std::vector<uint8_t> legal(9);
  legal[action] = 1;
  return legal;
}

TEST(Session, PlayedUpdatesTheActionAndFrameHistory) {
  const TemporaryFolder folder;
  const Agent agent = agent_with_history(folder);
  const std::vector<uint8_t> frame(agent.spaces().frame_bytes(), 1);
  const auto value_after = [&](const std::function<void(Session&)>& moves) {
    Session session = agent.session();
    session.act(frame, mask_allowing(0));
    moves(session);
    return session.plan(frame, mask_allowing(8), 0).root_value;
  };
  const float own_choice = value_after([](Session&) {});
  EXPECT_EQ(value_after([](Session& session) { session.played(0); }), own_choice);
  EXPECT_NE(value_after([](Session& session) { session.played(4); }), own_choice);
  EXPECT_EQ(value_after([&](Session& session) { session.played(4, frame); }),
            value_after([&](Session& session) { session.act(frame, mask_allowing(4)); }));
  EXPECT_REFUSED(agent.session().played(9), "not one of the 9 actions");
}

TEST(Session, WarnsOnceAboutAMissingMask) {
  const TemporaryFolder folder;
  const Agent agent = agent_with_history(folder);
  const std::vector<uint8_t> frame(agent.spaces().frame_bytes());
  Session session = agent.session();
  const auto stderr_with = [&](const std::vector<uint8_t>& legal) {
    testing::internal::CaptureStderr();
    session.act(frame, legal);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(stderr_with(mask_allowing(0)), "");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "trained with action masks", stderr_with({}));
  EXPECT_EQ(stderr_with({}), "");
}

}  // namespace
}  // namespace muzero
