#include "profile/table_reader.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "core/text.h"
#include "profile/input.h"
#include "profile/names.h"

namespace muzero::profile {
namespace {

using Words = std::span<const std::string_view>;

/// Takes off what pasting adds: other spaces, quoting, a Markdown table's bars, Python's quotes.
void strip_wrapping(std::string& line) {
  for (const std::string_view space : {"\xc2\xa0", "\xef\xbb\xbf", "\"\"\"", "'''"}) {
    for (size_t at = 0; (at = line.find(space, at)) != std::string_view::npos;) {
      const bool opens_string = space[0] > 0 && line.find_first_of("0123456789") >= at;
      const size_t from = opens_string ? 0 : at;
      line.replace(from, at + space.size() - from, at + space.size() - from, ' ');
    }
  }
  if (line.starts_with('|')) std::ranges::replace(line, '|', ' ');
  line.erase(0, line.find_first_not_of(" \t>#\"'`"));
  const size_t last = line.find_last_not_of(" \t\"'`");
  if (last != std::string_view::npos && (line[last] == ')' || line[last] == '}'))
    line.resize(last + 1);
}

std::vector<std::string_view> split(std::string_view line) {
  std::vector<std::string_view> words;
  for (size_t end = 0, begin = 0;
       (begin = line.find_first_not_of(" \t\f", end)) != std::string_view::npos;) {
    end = line.find_first_of(" \t\f", begin);
    words.push_back(line.substr(begin, end - begin));
  }
  return words;
}

std::string joined(Words words) { return join({words.begin(), words.end()}, " "); }

size_t position(Words words, std::string_view word) {
  return std::ranges::find(words, word) - words.begin();
}

std::optional<int64_t> count_in(std::string_view word) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
  return error == std::errc() && end == word.data() + word.size() && count >= 0
             ? std::optional(count)
             : std::nullopt;
}

/// `12` or `12/3`.
std::optional<Row> counts_in(std::string_view word) {
  const size_t slash = word.find('/');
  const std::optional<int64_t> calls = count_in(word.substr(0, slash));
  const std::optional<int64_t> primitive =
      slash == std::string_view::npos ? calls : count_in(word.substr(slash + 1));
  return calls && primitive ? std::optional(Row{"", *calls, *primitive}) : std::nullopt;
}

bool is_function(const std::string& name) { return Location::of(name).function != name; }

std::optional<Row> summary_in(Words words) {
  const size_t at = position(words, "function");
  if (at == 0 || at + 4 >= words.size() || words[at + 1] != "calls") return std::nullopt;
  std::optional<Row> totals = counts_in(words[at - 1]);
  const Words rest = words.subspan(at + 2);
  const size_t in = position(rest, "in");
  const std::optional<double> seconds =
      in + 1 < rest.size() ? parse_number(rest[in + 1]) : std::nullopt;
  if (!totals || !seconds) return std::nullopt;
  totals->primitive_calls = count_in(rest[0].substr(1)).value_or(totals->calls);
  totals->self_seconds = *seconds;
  return totals;
}

}  // namespace

void TableReader::read_line(std::string line, int64_t number, bool whole) {
  line_ = number;
  strip_wrapping(line);
  if (line.empty()) return;
  if (!wrapped_row_.empty() && !counts_in(split(line + " .")[0]))
    line.insert(0, wrapped_row_ + " ");
  wrapped_row_.clear();
  const std::vector<std::string_view> words = split(line);
  if (words.empty() || read_heading(words) || read_row(words, whole)) return;
  if (listing_ != Listing::rows) read_edge(words);
  interrupted_ = true;
}

bool TableReader::read_heading(Words words) {
  const size_t size = words.size();
  if (const std::optional<Row> totals = summary_in(words)) {
    finish();
    next_ = {.totals = totals, .line = line_};
  } else if (const size_t at = position(words, "reduced");
             at + 4 < size && words[at + 1] == "from" && count_in(words[at + 2])) {
    if (!next_.rows_before_reduction) next_.rows_before_reduction = count_in(words[at + 2]);
    next_.rows_after_reduction = count_in(words[at + 4]);
  } else if (words[0] == "Function" && size <= 4 &&
             (words.back() == "by..." || words.back() == "called...")) {
    listing_ = words.back() == "by..." ? Listing::callers : Listing::callees;
    if (table_.rows.empty() && table_.edges.empty())
      heading_ = {.totals = next_.totals, .line = line_};
    next_ = {};
  } else if (const bool sampled = position(words, "nsamples") < size;
             (sampled || position(words, "ncalls") < size) &&
             words.back().starts_with("filename") && size >= 5) {
    finish();
    next_.has_columns = true;
    next_.sampled = sampled;
    next_.has_shares = position(words, "sample%") < size;
    const std::string all = joined(words);
    next_.unit = mentions(all, "(ms)")                                                   ? 1e-3
                 : mentions(all, "μs)") || mentions(all, "µs)") || mentions(all, "(us)") ? 1e-6
                                                                                         : 1;
    if (next_.line == 0) next_.line = line_;
  } else {
    return false;
  }
  return true;
}

bool TableReader::read_row(Words words, bool whole) {
  std::optional<Row> row = counts_in(words[0]);
  if (!row) return false;
  const bool announced = next_.line != 0;
  const Heading& heading = announced ? next_ : heading_;
  const bool expected = announced
                            ? next_.has_columns
                            : listing_ == Listing::rows && heading_.has_columns && !interrupted_;
  std::vector<double> numbers;
  for (size_t i = 1; i < std::min<size_t>(words.size(), 5) &&
                     words[i].find('.') != std::string_view::npos && parse_number(words[i]);
       ++i) {
    numbers.push_back(*parse_number(words[i]));
  }
  // A time per call is blank where there were no calls to divide by.
  const size_t wanted =
      heading.has_shares ? 4 : 2 + (row->calls > 0 ? 1 : 0) + (row->primitive_calls > 0 ? 1 : 0);
  row->name = joined(words.subspan(1 + numbers.size()));
  const bool named = is_function(row->name);
  if (numbers.size() >= wanted && row->name.empty() && whole) {
    wrapped_row_ = joined(words);
    return true;
  }
  if (numbers.size() < wanted || !(named || (expected && whole))) {
    if (expected && (named || !numbers.empty()))
      warn(line_, whole ? "this is not a row of ncalls, tottime, percall, cumtime, percall and a "
                          "name, so it is left out"
                        : "the last row is cut short, and left out");
    return false;
  }
  if (announced || listing_ != Listing::rows || (interrupted_ && names_.contains(row->name)))
    finish();
  if (table_.rows.empty()) heading_ = std::exchange(next_, {});
  if (heading_.line == 0) heading_.line = line_;
  interrupted_ = false;
  const size_t self = heading_.has_shares ? 1 : 0;
  row->self_seconds = heading_.unit * numbers[self];
  row->total_seconds = heading_.unit * numbers[heading_.has_shares                     ? 3
                                               : numbers.size() == 4 || row->calls > 0 ? 2
                                                                                       : 1];
  if (heading_.has_shares) std::swap(row->calls, row->primitive_calls);
  const std::string_view digits = words[1 + self];
  table_.resolution =
      heading_.unit * std::pow(10.0, 1 - static_cast<double>(digits.size() - digits.find('.')));
  names_.insert(row->name);
  table_.rows.push_back(std::move(*row));
  return true;
}

void TableReader::read_edge(Words words) {
  if (const size_t arrow = position(words, listing_ == Listing::callers ? "<-" : "->");
      arrow < words.size()) {
    subject_ = joined(words.first(arrow));
    words = words.subspan(arrow + 1);
  }
  if (words.size() < 2 || subject_.empty()) return;
  Edge edge;
  if (const std::optional<Row> counts = counts_in(words[0]);
      counts && words.size() > 3 && parse_number(words[1]) && parse_number(words[2])) {
    edge = {joined(words.subspan(3)),
            {subject_, counts->calls, counts->primitive_calls, *parse_number(words[1]),
             *parse_number(words[2])}};
  } else {
    // The `profile` module prints name(count) and a time that is not the edge's.
    const std::string name = joined(words.first(words.size() - 1));
    const size_t bracket = name.rfind('(');
    const std::optional<int64_t> count =
        bracket == std::string_view::npos
            ? std::nullopt
            : count_in(std::string_view(name).substr(bracket + 1, name.size() - bracket - 2));
    if (!count || !parse_number(words.back())) return;
    edge = {name.substr(0, bracket), {subject_, *count, *count}, false};
  }
  if (listing_ == Listing::callees) std::swap(edge.caller, edge.callee.name);
  if (edges_.emplace(edge.caller, edge.callee.name).second) table_.edges.push_back(std::move(edge));
}

void TableReader::add_rows_from_edges() {
  std::map<std::string, Row> sums;
  for (const Edge& edge : table_.edges) {
    Row share = edge.callee;
    if (edge.caller == share.name) share = {"", share.calls, 0, share.self_seconds, 0};
    sums.try_emplace(edge.callee.name, edge.callee.name).first->second += share;
  }
  for (const auto& [name, row] : sums) table_.rows.push_back(row);
  table_.partial = true;
  table_.resolution = 1e-3;
}

void TableReader::finish() {
  if (table_.rows.empty() && !table_.edges.empty()) add_rows_from_edges();
  if (!table_.rows.empty()) {
    table_.title = fmt::format("{}line {}", where_, heading_.line);
    table_.sampled = heading_.sampled;
    table_.rows_before_reduction = heading_.rows_before_reduction;
    table_.has_totals = heading_.totals.has_value();
    table_.total_up_rows();
    const int64_t rows = std::ssize(table_.rows);
    const bool lacks_rows = heading_.rows_after_reduction
                                ? rows < *heading_.rows_after_reduction
                                : heading_.totals && table_.total_calls < heading_.totals->calls;
    if (lacks_rows && !table_.partial)
      warn(heading_.line,
           fmt::format("this table's {} rows are not all that its heading promises", rows));
    table_.partial =
        table_.partial || lacks_rows || heading_.rows_before_reduction > rows || !heading_.totals;
    if (heading_.totals) {
      table_.total_calls = heading_.totals->calls;
      table_.primitive_calls = heading_.totals->primitive_calls;
      table_.total_seconds = heading_.totals->self_seconds;
    }
    reading_.profiles.push_back(std::move(table_));
  }
  table_ = {};
  heading_ = {};
  names_.clear();
  edges_.clear();
  subject_.clear();
  listing_ = Listing::rows;
}

void TableReader::warn(int64_t line, const std::string& problem) {
  constexpr size_t kMostWarnings = 20;
  if (reading_.warnings.size() < kMostWarnings)
    reading_.warnings.push_back(fmt::format("{}line {}: {}", where_, line, problem));
}

void read_tables(std::string text, const std::string& where, Reading& reading) {
  clean_up(text);
  TableReader reader(reading, where);
  int64_t number = 0;
  for (size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
    end = text.find('\n', begin);
    reader.read_line(text.substr(begin, end - begin), ++number, end != std::string_view::npos);
  }
  reader.finish();
}

}  // namespace muzero::profile
