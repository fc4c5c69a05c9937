#include "env/object_table.h"
#include "helpers.h"

namespace muzero {
namespace {

constexpr int kScreenWidth = 160, kScreenHeight = 200;
using Color = std::array<uint8_t, 3>;
constexpr Color kRed{192, 0, 0}, kGreen{0, 192, 0}, kWhite{255, 255, 255};

struct Box {
  int left, top, width, height;
  Color color = kRed;
};

Picture screen_with(const std::vector<Box>& boxes) {
  Picture screen{kScreenWidth, kScreenHeight,
                 std::vector<uint8_t>(size_t{3} * kScreenWidth * kScreenHeight)};
  for (const Box& box : boxes) {
    for (int y = box.top; y < box.top + box.height; ++y) {
      for (int x = box.left; x < box.left + box.width; ++x)
        std::ranges::copy(box.color, &screen.rgb[size_t{3} * (y * kScreenWidth + x)]);
    }
  }
  return screen;
}

/// A tracker that has seen a blank screen and then each of these.
ObjectTracker tracker_after(const std::vector<std::vector<Box>>& screens) {
  ObjectTracker tracker;
  tracker.start(screen_with({}));
  for (const std::vector<Box>& boxes : screens) tracker.update(screen_with(boxes), nullptr);
  return tracker;
}

TEST(Sprites, AreSmallShapesThatAreNotInTheScenery) {
  const Box wall{0, 0, 100, 8, kWhite}, lamp{20, 20, 4, 4}, ball{156, 196, 4, 4, kGreen};
  const std::vector<Sprite> found =
      find_sprites(screen_with({wall, lamp, ball}), nullptr, screen_with({lamp}));
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].area, 16);
  EXPECT_FLOAT_EQ(found[0].x, 158);
  EXPECT_FLOAT_EQ(found[0].y, 198);
  EXPECT_EQ(found[0].color, (std::array<float, 3>{0, 192, 0}));
}

TEST(Sprites, StackedColoursMakeOneSpriteAndColoursSideBySideMakeTwo) {
  const auto count = [](const std::vector<Box>& boxes) {
    return find_sprites(screen_with(boxes), nullptr, screen_with({})).size();
  };
  EXPECT_EQ(count({{10, 10, 8, 4}, {10, 14, 8, 4, kGreen}}), 1);
  EXPECT_EQ(count({{10, 10, 8, 4}, {18, 10, 8, 4, kGreen}}), 2);
}

TEST(Sprites, OneThatFlickersIsFoundAndOneThatMovedIsNotDoubled) {
  const Picture before = screen_with({{10, 10, 4, 4}, {80, 80, 8, 8, kGreen}});
  const std::vector<Sprite> found =
      find_sprites(screen_with({{12, 10, 4, 4}}), &before, screen_with({}));
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].left, 12);
  EXPECT_EQ(found[1].left, 80);
}

TEST(ObjectTracker, ADigitThatChangesInPlaceIsNoObject) {
  const auto objects = tracker_after({{{10, 10, 4, 4}, {80, 5, 6, 8, kWhite}},
                                      {{13, 8, 4, 4}, {80, 5, 4, 8, kWhite}}})
                           .objects();
  ASSERT_EQ(objects.size(), 1);
  EXPECT_FLOAT_EQ(objects[0].velocities[0].x, 3);
  EXPECT_FLOAT_EQ(objects[0].velocities[0].y, -2);
}

TEST(ObjectTracker, AnUnseenObjectIsKeptForTwoMoves) {
  const auto objects =
      tracker_after({{{10, 10, 4, 4}}, {{15, 10, 4, 4}}, {}, {}, {{30, 10, 4, 4}}}).objects();
  ASSERT_EQ(objects.size(), 1);
  EXPECT_FLOAT_EQ(objects[0].velocities[0].x, 5);
  EXPECT_TRUE(tracker_after({{{10, 10, 4, 4}}, {{15, 10, 4, 4}}, {}, {}, {}}).objects().empty());
}

TEST(ObjectTracker, AnObjectThatRestsBecomesSceneryUntilItMovesAgain) {
  ObjectTracker tracker = tracker_after({{{10, 10, 4, 4}}, {{15, 10, 4, 4}}});
  for (int move = 0; move < 20; ++move) tracker.update(screen_with({{15, 10, 4, 4}}), nullptr);
  EXPECT_TRUE(tracker.objects().empty());
  for (const int left : {17, 19}) tracker.update(screen_with({{left, 10, 4, 4}}), nullptr);
  EXPECT_EQ(tracker.objects().size(), 1);
}

TEST(ObjectTracker, AUniqueObjectIsListedBeforeThoseThatLookAlike) {
  const auto at = [](int top) -> std::vector<Box> {
    return {{10, top, 4, 4}, {50, top, 4, 4}, {90, top, 4, 4, kGreen}, {130, top, 4, 4}};
  };
  const auto objects = tracker_after({at(10), at(12)}).objects();
  ASSERT_EQ(objects.size(), 4);
  EXPECT_EQ(objects[0].sprite.left, 90);
}

TEST(ObjectTracker, AStoredTrackThatLeavesTheScreenIsRefused) {
  const auto restore = [](const ObjectTracker::Track& track, int height) {
    ByteWriter writer;
    writer(screen_with({}).rgb, std::vector{track});
    ByteReader reader(writer.bytes());
    ObjectTracker().restore(reader, kScreenWidth, height);
  };
  ObjectTracker::Track track = tracker_after({{{10, 10, 4, 4}}, {{15, 10, 4, 4}}}).objects()[0];
  EXPECT_NO_THROW(restore(track, kScreenHeight));
  EXPECT_THROW(restore(track, kScreenHeight + 1), Error);
  track.sprite.bottom = kScreenHeight + 1;
  EXPECT_THROW(restore(track, kScreenHeight), Error);
}

TEST(ObjectTable, HasTheDocumentedColumnsAndThenZeros) {
  const auto at = [](int left) -> std::vector<Box> {
    return {{left, 46, 16, 8}, {left + 28, 46, 8, 8, kGreen}};
  };
  auto objects = tracker_after({at(108), at(112)}).objects();
  std::ranges::sort(objects, {}, [](const auto& track) { return track.sprite.left; });
  const ObjectTable table(objects, 3, kScreenWidth, kScreenHeight);

  const std::vector<float> looks{1, 1, -2, -2, std::log(2.0F), 0};
  std::vector<float> motion{1, -1, 0, 0, std::asinh(1.0F), 0, 0, 0, 0};
  // The neighbour is a cell and a half to the right, in the middle row of the map.
  motion.resize(ObjectTable::kMotionColumns);
  motion[9 + 13] = motion[9 + 14] = 1;
  for (size_t i = 0; i < looks.size(); ++i) EXPECT_NEAR(table.looks[i], looks[i], 1e-4) << i;
  for (size_t i = 0; i < motion.size(); ++i) EXPECT_NEAR(table.motion[i], motion[i], 1e-4) << i;
  EXPECT_EQ(std::vector(table.looks.begin() + 2 * looks.size(), table.looks.end()),
            std::vector<float>(looks.size()));
}

}  // namespace
}  // namespace muzero
