#include <numeric>

#include "core/codec.h"
#include "core/thread_pool.h"
#include "helpers.h"

namespace muzero {
namespace {

TEST(ThreadPool, RunsEveryTaskOfNestedLoopsOnce) {
  for (const int threads : {1, 2, 16}) {
    ThreadPool pool(threads);
    std::vector<std::atomic<int>> runs(1000);
    for (int repeat = 0; repeat < 50; ++repeat) {
      pool.for_each(10, [&](int outer) {
        pool.for_each(100, [&](int inner) { ++runs[outer * 100 + inner]; });
      });
    }
    EXPECT_TRUE(std::ranges::all_of(runs, [](int count) { return count == 50; }));
  }
}

TEST(ThreadPool, HandsAnErrorToTheCallerAndCarriesOn) {
  ThreadPool pool(4);
  const auto fails = [](int i) {
    if (i == 7) throw Error("task 7");
  };
  EXPECT_REFUSED(pool.for_each(100, fails), "task 7");
  std::atomic<int> sum = 0;
  pool.for_each(5, [&](int i) { sum += i; });
  EXPECT_EQ(sum, 10);
}

TEST(Codec, FramesComeBackWhetherOrNotTheyShrink) {
  Random random(0, Stream::check);
  for (const auto& [size, variety, shrinks] :
       {std::tuple(16, 1, false), {5000, 256, false}, {5000, 2, true}}) {
    std::vector<uint8_t> frame(size), back(size);
    for (uint8_t& byte : frame) byte = random.below(variety);
    std::string stored;
    append_compressed(frame, stored);
    decompress(stored, back);
    EXPECT_EQ(back, frame);
    EXPECT_EQ(stored.size() < frame.size(), shrinks);
  }
}

TEST(Codec, Sha256OfPartsIsThatOfTheWhole) {
  EXPECT_EQ(sha256({"a", "bc"}),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Bytes, AShortReadIsAnError) {
  ByteWriter writer;
  writer(std::vector<int>(10));
  EXPECT_REFUSED(
      ByteReader(std::string_view(writer.bytes()).substr(0, 20)).next<std::vector<int>>(),
      "ends too early");
}

TEST(Settings, StoredOnesReadNoFiles) {
  EXPECT_REFUSED(parse_settings("extends = 'private.toml'", "weights"), "cannot extend");
}

TEST(Settings, WhatIsWrittenReadsBackAlike) {
  const Settings given = settings_with(
      "atari-paper",
      {"env.rom_dir=C:\\my \"ROMs\"\u00a0\né", "optimizer.learning_rate=.1e-6",
       R"(network.value=[{type="dense",units=3,bias=false,activation="leaky_relu",slope=0.2,name="a"},{type="add",from=["a","a"]}])"});
  const Settings back = parse_settings(to_toml(given), "text");
  EXPECT_EQ(differences(given, back), std::vector<std::string>());
  EXPECT_EQ(back.env.rom_dir, "C:\\my \"ROMs\"\u00a0\né");
  EXPECT_EQ(back.optimizer.learning_rate, 1e-7);
  EXPECT_EQ(back.network.value[0].slope, 0.2);
  EXPECT_EQ(differences(given, load_settings("atari-paper")),
            (std::vector<std::string>{"env.rom_dir", "network.value", "optimizer.learning_rate"}));
}

}  // namespace
}  // namespace muzero
