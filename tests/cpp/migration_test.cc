#include "helpers.h"
#include "run/recipe.h"
#include "run/run_folder.h"

namespace muzero {
namespace {

const Path kReleasedPresets = Path(MUZERO_SOURCE_DIR) / "tests/data/presets/1";

TEST(Migration, TheCommandThatBeganAReleasedRunResumesIt) {
  int presets = 0;
  for (const auto& folder : std::filesystem::directory_iterator(kReleasedPresets)) {
    Recipe recipe{.preset = folder.path().filename(), .continues = folder.path()};
    Settings stored = RunFolder::stored_settings(folder);
    stored.keep_steps = load_settings(recipe.preset).keep_steps;  // a resume may change this
    EXPECT_EQ(to_toml(settings_as_run_began(recipe).value_or(Settings())), to_toml(stored));
    recipe.overrides = {"train.value_weight=7"};
    EXPECT_FALSE(settings_as_run_began(recipe));
    ++presets;
  }
  EXPECT_EQ(presets, 12);
}

TEST(Migration, ReleasedSettingsKeepTheirWarmUpAndTheirPrefixLimit) {
  const Settings stored = RunFolder::stored_settings(kReleasedPresets / "atari-100k");
  for (const Settings& settings : {stored, parse_settings(to_toml(stored), "rewritten")}) {
    EXPECT_NEAR(settings.optimizer.rate_at(0.02, 0), 0.2 * 2 / 3, 1e-3);
    EXPECT_EQ(settings.network.reward_head_limit(), 5);
  }
  const Settings fresh = parse_settings(to_toml(load_settings("atari-100k")), "written");
  EXPECT_EQ(fresh.optimizer.rate_at(0.02, 0), 0);
  EXPECT_EQ(fresh.network.reward_head_limit(), 25);
}

}  // namespace
}  // namespace muzero
