#include "search/search.h"

#include <map>
#include <stdexcept>

#include "search/tree.h"

namespace muzero {
namespace {

std::map<std::string, SearchFactory>& registered_searches() {
  static std::map<std::string, SearchFactory> factories;
  return factories;
}

}  // namespace

bool register_search(const std::string& algorithm, SearchFactory factory) {
  if (!registered_searches().emplace(algorithm, factory).second)
    throw std::logic_error("two search algorithms are named " + algorithm);
  return true;
}

std::vector<std::string> search_algorithms() {
  std::vector<std::string> names;
  for (const auto& [name, factory] : registered_searches()) names.push_back(name);
  return names;
}

std::unique_ptr<Search> Search::create(const SearchSettings& settings, int actions, int capacity,
                                       const StopSignal* stop) {
  return registered_searches().at(settings.algorithm)(settings, actions, capacity, stop);
}

double Search::bytes_per_tree(const SearchSettings& settings, int actions) {
  return Tree::bytes(settings, actions);
}

int sample_action(const SearchResult& result, double temperature, Random& random) {
  const double most = std::ranges::max(result.visits);
  if (temperature == 0 || most == 0) return result.action;
  const auto weight = [&](int visits) {
    return visits > 0 ? std::pow(visits / most, 1 / temperature) : 0;
  };
  double total = 0;
  for (const int visits : result.visits) total += weight(visits);
  double left = random.uniform() * total;
  for (size_t action = 0; action < result.visits.size(); ++action) {
    left -= weight(result.visits[action]);
    if (left < 0) return static_cast<int>(action);
  }
  return result.action;
}

}  // namespace muzero
