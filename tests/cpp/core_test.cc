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

TEST(ThreadPool, RethrowsATasksErrorAndStaysUsable) {
  ThreadPool pool(4);
  const auto fails = [](int i) {
    if (i == 7) throw Error("task 7");
  };
  EXPECT_REFUSED(pool.for_each(100, fails), "task 7");
  std::atomic<int> sum = 0;
  pool.for_each(5, [&](int i) { sum += i; });
  EXPECT_EQ(sum, 10);
}

TEST(Codec, CompressionRoundTripsWhetherOrNotItShrinks) {
  Random random(0, Stream::check);
  for (const auto& [size, distinct_bytes, shrinks] :
       {std::tuple(16, 1, false), {5000, 256, false}, {5000, 2, true}}) {
    std::vector<uint8_t> frame(size), back(size);
    for (uint8_t& byte : frame) byte = random.below(distinct_bytes);
    std::string stored;
    append_compressed(frame, stored);
    decompress(stored, back);
    EXPECT_EQ(back, frame);
    EXPECT_EQ(stored.size() < frame.size(), shrinks);
  }
}

TEST(Codec, Sha256OfPartsEqualsSha256OfTheirConcatenation) {
  EXPECT_EQ(sha256({"a", "bc"}),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Unicode, Utf16IsReadInEitherByteOrder) {
  using namespace std::string_view_literals;
  EXPECT_EQ(from_utf16("a\0\xe9\0\xac\x20\x3d\xd8\0\xde"sv, false), "aé€😀");
  EXPECT_EQ(from_utf16("\0a\0\xe9\x20\xac\xd8\x3d\xde\0"sv, true), "aé€😀");
  EXPECT_EQ(from_utf16("a\0\0\0b"sv, false), "a\0"sv);  // The odd last byte is dropped.
}

TEST(Unicode, AnUnpairedSurrogateIsReplacedAndItsNeighboursAreKept) {
  const auto to_utf8 = [](const std::u16string& units) {
    std::string text;
    append_utf16(units, text);
    return text;
  };
  EXPECT_EQ(to_utf8({u'a', 0xd83d}), "a\ufffd");
  EXPECT_EQ(to_utf8({0xd83d, u'\n'}), "\ufffd\n");
  EXPECT_EQ(to_utf8({0xde00, u'a'}), "\ufffda");
  EXPECT_EQ(to_utf8({0xd83d, 0xd83d, 0xde00, 0xde00}), "\ufffd😀\ufffd");
}

TEST(Unicode, EachInvalidUtf8ByteIsReplaced) {
  EXPECT_EQ(valid_utf8("aé€😀\U0010ffff"), "aé€😀\U0010ffff");
  EXPECT_EQ(valid_utf8("\xe9.py"), "\ufffd.py");                          // Latin-1
  EXPECT_EQ(valid_utf8("a\xe2\x82"), "a\ufffd\ufffd");                    // truncated
  EXPECT_EQ(valid_utf8("\xc0\xaf"), "\ufffd\ufffd");                      // overlong
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\ufffd\ufffd\ufffd");            // a surrogate
  EXPECT_EQ(valid_utf8("\xf4\x90\x80\x80"), "\ufffd\ufffd\ufffd\ufffd");  // above U+10FFFF
}

TEST(Unicode, ControlCharactersAreEscaped) {
  EXPECT_EQ(printable("é\033\x7f\xc2\x85\u2028\xff"), "é\\u001b\\u007f\\u0085\\u2028\ufffd");
  EXPECT_EQ(json_string("é\"\\\n"), "\"é\\u0022\\u005c\\u000a\"");
  EXPECT_EQ(printable_lines("\033[1;32ma\r\n\t\033]\a", true), "\033[1;32ma\n\t]\\u0007");
  EXPECT_EQ(printable_lines("\033[1;32ma\n", false), "a\n");
}

TEST(Bytes, AShortReadIsAnError) {
  ByteWriter writer;
  writer(std::vector<int>(10));
  EXPECT_REFUSED(
      ByteReader(std::string_view(writer.bytes()).substr(0, 20)).next<std::vector<int>>(),
      "ends too early");
}

TEST(Settings, StoredSettingsCannotExtendAFile) {
  EXPECT_REFUSED(parse_settings("extends = 'private.toml'", "weights"), "cannot extend");
}

TEST(Settings, RoundTripThroughToml) {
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
