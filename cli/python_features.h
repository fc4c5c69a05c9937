#pragma once

// Some parts of the commands are written in Python, because they use Python libraries.

#include "agent/snapshot.h"
#include "env/episode_log.h"

namespace muzero::cli {

struct PythonFeatures {
  /// Opens an episode file, or `minari:ID`.
  std::shared_ptr<const EpisodeLog> (*open_episodes)(const std::string& name);
  /// The bytes of an episode file, for episodes that were played with those settings.
  std::string (*episode_file)(std::span<const LoggedEpisode>, const Spaces&, const Settings&);
  /// Runs a sweep. The request and the result are JSON.
  std::string (*sweep)(const std::string& request);
};

/// The Python package calls this as it is imported.
void set_python_features(const PythonFeatures& features);
/// Throws NeedsPython outside that package, which makes the command start again inside it. `user`
/// names what needs it.
const PythonFeatures& python_features(const std::string& user);

}  // namespace muzero::cli
