#include <algorithm>

#include "../fuzz/targets.h"
#include "config/fields.h"
#include "core/codec.h"
#include "helpers.h"

namespace muzero {
namespace {

/// Makes up to three random changes, each of which overwrites a byte, flips a bit, erases or
/// repeats some bytes, or cuts off the end.
std::string damaged(std::string bytes, Random& random) {
  constexpr std::string_view kSpecialBytes{"\0\1\x7f\x80\xff-9e.,:\"[]{}\n", 17};
  for (int changes = 1 + random.below(3); changes > 0 && !bytes.empty(); --changes) {
    const int at = random.below(static_cast<int>(bytes.size()));
    const int kind = random.below(10);
    if (kind < 4) bytes[at] = kSpecialBytes[random.below(kSpecialBytes.size())];
    if (kind >= 4 && kind < 7) bytes[at] = static_cast<char>(bytes[at] ^ (1 << random.below(8)));
    if (kind == 7) bytes.erase(at, 1 + random.below(16));
    if (kind == 8) bytes.insert(at, bytes.substr(random.below(at + 1), 1 + random.below(64)));
    if (kind == 9) bytes.resize(at);
  }
  return bytes;
}

class EachReader : public testing::TestWithParam<const FuzzTarget*> {};

std::vector<const FuzzTarget*> all_readers() {
  std::vector<const FuzzTarget*> readers;
  for (const FuzzTarget& target : fuzz_targets()) readers.push_back(&target);
  return readers;
}

INSTANTIATE_TEST_SUITE_P(Properties, EachReader, testing::ValuesIn(all_readers()),
                         [](const auto& reader) { return reader.param->name; });

TEST_P(EachReader, AcceptsOrRejectsDamagedFiles) {
  Random random(1, Stream::check);
  int accepted = 0;
  int refused = 0;
  for (const std::string& example : GetParam()->examples()) {
    accepted += GetParam()->try_on(example) ? 1 : 0;
    for (int i = 0; i < 100; ++i) refused += GetParam()->try_on(damaged(example, random)) ? 0 : 1;
  }
  EXPECT_GE(accepted, 4);
  EXPECT_GT(refused, 0);
}

TEST(Properties, ReadersSurviveWhatTheFuzzersFound) {
  int tried = 0;
  for (const FuzzTarget& target : fuzz_targets()) {
    std::error_code none_found;
    for (const auto& entry : std::filesystem::directory_iterator(
             Path(MUZERO_SOURCE_DIR) / "tests/data/fuzz" / target.name, none_found)) {
      EXPECT_NO_THROW(target.try_on(read_file(entry.path()))) << entry.path();
      ++tried;
    }
  }
  EXPECT_GT(tried, 0);
}

TEST(Properties, AnySettingsReadBackAsTheyWereWritten) {
  const std::array<std::string, 8> pieces{"é", "\"", "'", "\\", "\n", "\r", "\xc2\xa0", "a #"};
  Random random(2, Stream::check);
  for (int trial = 0; trial < 200; ++trial) {
    Settings settings = load_settings("cartpole");
    for (const Field& field : fields_of(settings)) {
      double* const* number = std::get_if<double*>(&field.value);
      if (number != nullptr)
        **number = std::lerp(field.range.low, field.range.high, std::pow(random.uniform(), 8));
    }
    for (int i = 0; i < 6; ++i) settings.env.dataset += pieces[random.below(pieces.size())];
    const Settings copy = parse_settings(to_toml(settings), "the copy");
    ASSERT_EQ(copy.env.dataset, settings.env.dataset);
    ASSERT_EQ(copy.optimizer.learning_rate, settings.optimizer.learning_rate);
    ASSERT_EQ(join(differences(copy, settings)), "");
  }
}

TEST(Properties, AnyFrameComesBackFromCompression) {
  Random random(3, Stream::check);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<uint8_t> frame(1 + random.below(2000));
    const int shades = 1 + random.below(256);
    std::ranges::generate(frame, [&] { return random.below(shades); });
    std::string stored;
    append_compressed(frame, stored);
    std::vector<uint8_t> back(frame.size());
    decompress(stored, back);
    ASSERT_LE(stored.size(), frame.size());
    ASSERT_EQ(back, frame);
  }
}

}  // namespace
}  // namespace muzero
