#include "cli/ranks.h"

#include "cli/core_binding.h"
#include "cluster/shared_state.h"
#include "core/system.h"
#include "core/text.h"
#include "model/torch_backend.h"
#include "run/preflight.h"
#include "run/prepare.h"

namespace muzero::cli {
namespace {

/// Copies the settings that may differ from machine to machine.
void copy_local_settings(const Settings& from, Settings& to) {
  to.compute.threads = from.compute.threads;
  to.compute.device = from.compute.device;
  to.env.rom_dir = from.env.rom_dir;
  to.env.workers = from.env.workers;
}

void require_agreement(Job& job, const Settings& own) {
  Settings shared = own;
  copy_local_settings({}, shared);
  ByteWriter greeting;
  greeting(std::string(engine_version()), to_toml(shared));
  if (job.rank() > 0) {
    job.send(0, Tag::greeting, greeting.bytes());
    return;
  }
  for (int rank = 1; rank < job.size(); ++rank) {
    std::string version, text;
    ByteReader{job.receive(rank, Tag::greeting)}(version, text);
    if (version != engine_version())
      throw InputError(fmt::format("rank {} runs muzero {}, and rank 0 runs {}", rank, version,
                                   engine_version()));
    const std::vector<std::string> keys =
        differences(shared, parse_settings(text, fmt::format("rank {}", rank)));
    if (!keys.empty())
      throw InputError(fmt::format("rank {} was given another {} than rank 0", rank, join(keys)));
  }
}

void share_machine(const Job& job, Settings& settings) {
  const auto [place, ranks] = job.place_on_machine();
  const int fair_share = std::max(cores_for_job() / ranks, 1);
  if (settings.compute.threads == 0)
    settings.compute.threads = std::min(usable_cores(), fair_share);
  if (settings.compute.device != "cuda") return;
  // Learners come first on their machine, so each gets its own GPU if there are enough.
  const int gpus = torch_backend().cuda_devices();
  if (gpus > 0) settings.compute.device = fmt::format("cuda:{}", place % gpus);
  if (gpus == 0 && job.rank() >= settings.cluster.learners)
    override_settings(settings, {"train.device=cpu", "train.precision=float32"});
}

}  // namespace

std::pair<Settings, EnvironmentSource> prepare_ranks(Job& job, const Recipe& given,
                                                     const std::function<Recipe()>& on_coordinator,
                                                     const Notify& explain) {
  const Settings own = given_settings(given);
  require_agreement(job, own);
  const Lookup<Settings> resolved(
      job,
      [&] {
        Recipe recipe = on_coordinator();
        recipe.least_games = job.size() - 1;
        Settings prepared = prepare(recipe, explain).first;
        settle_precision(prepared.compute, recipe.continues);
        return to_toml(prepared);
      },
      [](const std::string& text) { return parse_settings(text, "rank 0"); });
  Settings settings = *resolved.table();
  const std::string stored_device = settings.compute.device;
  copy_local_settings(own, settings);
  if (own.compute.device == "cpu" && given.preset.empty() &&
      std::ranges::count(given.overrides, "train.device=cpu") == 0)
    settings.compute.device = stored_device.substr(0, stored_device.find(':'));
  job.watch(settings.cluster.learners, settings.cluster.timeout);
  share_machine(job, settings);
  const EnvironmentType* type = EnvironmentName(settings.env.name).type;
  if (type == nullptr || type->shared_file == nullptr || (settings.env.*type->shared_file).empty())
    return {settings, open_environment(settings.env, given.python)};
  const Lookup<EnvironmentSource> shared(
      job, [&] { return read_file(settings.env.*type->shared_file); }, type->open_from_shared_file);
  return {settings, *shared.table()};
}

}  // namespace muzero::cli
