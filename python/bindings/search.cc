#include "bindings.h"
#include "config/settings.h"

namespace muzero::python {
namespace {

template <class T>
void read_into(nb::handle bytes, std::vector<T>& values) {
  const auto given = nb::cast<nb::bytes>(bytes);
  values.resize(given.size() / sizeof(T));
  std::memcpy(values.data(), given.data(), given.size());
}

/// The user's model. Python keeps the states, and checks the shapes.
class CallbackEvaluator final : public Evaluator {
 public:
  CallbackEvaluator(nb::handle step, int actions) : step_(step), actions_(actions) {}

  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override {
    const nb::gil_scoped_acquire gil;
    const nb::object result = step_(as_bytes(bytes_of(parents)), as_bytes(bytes_of(actions)),
                                    as_bytes(bytes_of(children)));
    read_into(result[0], out.reward);
    read_into(result[1], out.discount);
    read_into(result[2], out.logits);
    read_into(result[3], out.value);
    read_into(result[4], out.legal);
    out.kind.clear();
    for (size_t at = 0; at < out.legal.size(); at += actions_) {
      const bool no_legal_action =
          std::ranges::max(std::span(out.legal).subspan(at, actions_)) == 0;
      out.kind.push_back(no_legal_action ? NodeKind::terminal : NodeKind::decision);
    }
  }
  void initial(int /*rows*/, const float* /*inputs*/, Predictions& /*out*/) override {
    throw Error("the caller gives this model's roots");
  }
  std::vector<float> latent(int /*slot*/) override {
    throw Error("this model's states are Python's");
  }

 private:
  nb::handle step_;
  size_t actions_;
};

nb::tuple search(const std::vector<std::string>& overrides, int actions, const nb::bytes& logits,
                 const nb::bytes& values, const nb::bytes& mask, nb::handle step,
                 std::optional<uint64_t> seed) {
  Settings settings;
  override_settings(settings, overrides);
  Predictions roots(0, actions);
  std::vector<uint8_t> legal;
  read_into(logits, roots.logits);
  read_into(values, roots.value);
  read_into(mask, legal);
  const int trees = static_cast<int>(roots.value.size());
  std::vector<Random> noise;
  for (int i = 0; seed && i < trees; ++i) noise.emplace_back(*seed, Stream::move, i);

  std::vector<SearchResult> results;
  {
    const nb::gil_scoped_release released;
    CallbackEvaluator evaluator(step, actions);
    const std::unique_ptr<Search> searcher = Search::create(settings.search, actions, trees);
    std::ranges::copy(searcher->run(evaluator, trees, roots, legal, noise),
                      std::back_inserter(results));
    for (size_t i = 0; settings.search.algorithm == "puct" && i < noise.size(); ++i) {
      results[i].action = sample_action(results[i], 1, noise[i]);
    }
  }
  return pack_results(results);
}

}  // namespace

nb::bytes as_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

nb::tuple pack_results(std::span<const SearchResult> results) {
  std::vector<int> actions;
  std::vector<float> values;
  std::string visits, q, policy, samples, blends;
  for (const SearchResult& result : results) {
    actions.push_back(result.action);
    values.push_back(result.root_value);
    visits += bytes_of(result.visits);
    q += bytes_of(result.q);
    policy += bytes_of(result.policy);
    samples += bytes_of(result.samples);
    blends += bytes_of(result.blend);
  }
  return nb::make_tuple(as_bytes(bytes_of(actions)), as_bytes(visits), as_bytes(q),
                        as_bytes(bytes_of(values)), as_bytes(policy), as_bytes(samples),
                        as_bytes(blends));
}

void bind_search(nb::module_& module) {
  using nb::arg;
  module.def("search", search, arg(), arg(), arg(), arg(), arg(), arg(), arg().none());
}

}  // namespace muzero::python
