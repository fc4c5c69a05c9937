#include "helpers.h"
#include "run/prepare.h"
#include "run/preset_editions.h"
#include "run/run_folder.h"

namespace muzero {
namespace {

const Path kReleasedPresets = Path(MUZERO_SOURCE_DIR) / "tests/data/presets/1";

TEST(Migration, TheCommandThatBeganAReleasedRunResumesIt) {
  int presets = 0;
  for (const auto& folder : std::filesystem::directory_iterator(kReleasedPresets)) {
    Recipe recipe{.preset = folder.path().filename(), .continues = folder.path()};
    Settings stored = RunFolder::stored_settings(folder);
    // A resume may change this.
    stored.keep_steps = load_settings(recipe.preset, {}, PresetEdition::first).keep_steps;
    EXPECT_EQ(to_toml(settings_to_resume(recipe)), to_toml(stored));
    recipe.overrides = {"train.value_weight=7"};
    EXPECT_EQ(learning_differences(settings_to_resume(recipe), stored),
              std::vector<std::string>{"train.value_weight"});
    ++presets;
  }
  EXPECT_EQ(presets, 12);
}

TEST(Migration, TheCommandThatBeganARunOfFormat2ResumesIt) {
  int presets = 0;
  for (const auto& folder :
       std::filesystem::directory_iterator(kReleasedPresets.parent_path() / "2")) {
    const Recipe recipe{.preset = folder.path().filename(), .continues = folder.path()};
    EXPECT_EQ(to_toml(settings_to_resume(recipe)), to_toml(RunFolder::stored_settings(folder)));
    ++presets;
  }
  EXPECT_EQ(presets, 15);
}

TEST(Migration, OverridesThatFitOnlyTheReleasedNetworkSelectIt) {
  const auto prepared = [](const char* assignment) {
    return prepare({.preset = "2048", .overrides = {assignment}}, [](const std::string&) {}).first;
  };
  EXPECT_TRUE(prepared("train.seed=1").network.real_rules);
  EXPECT_EQ(differences(prepared("network.chance=learned"), load_settings("2048-stochastic")),
            std::vector<std::string>{"network.chance"});
  EXPECT_FALSE(prepared("network.reward_bins=3").network.real_rules);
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
