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

/// Removes what pasting adds: non-breaking spaces, byte-order marks, quote markers, a Markdown
/// table's bars and Python's string quotes.
void strip_paste_artefacts(std::string& line) {
  for (const std::string_view marker : {"\xc2\xa0", "\xef\xbb\xbf", "\"\"\"", "'''"}) {
    for (size_t at = 0; (at = line.find(marker, at)) != std::string_view::npos;) {
      const bool opens_string = marker[0] > 0 && line.find_first_of("0123456789") >= at;
      const size_t from = opens_string ? 0 : at;
      line.replace(from, at + marker.size() - from, at + marker.size() - from, ' ');
    }
  }
  if (line.starts_with('|')) std::ranges::replace(line, '|', ' ');
  line.erase(0, line.find_first_not_of(" \t>#\"'`"));
  const size_t last = line.find_last_not_of(" \t\"'`");
  if (last != std::string_view::npos && (line[last] == ')' || line[last] == '}'))
    line.resize(last + 1);
}

std::vector<std::string_view> split_words(std::string_view line) {
  std::vector<std::string_view> words;
  for (size_t end = 0, begin = 0;
       (begin = line.find_first_not_of(" \t\f", end)) != std::string_view::npos;) {
    end = line.find_first_of(" \t\f", begin);
    words.push_back(line.substr(begin, end - begin));
  }
  return words;
}

std::string join_words(Words words) { return join({words.begin(), words.end()}, " "); }

size_t index_of(Words words, std::string_view word) {
  return std::ranges::find(words, word) - words.begin();
}

std::optional<int64_t> parse_count(std::string_view word) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
  return error == std::errc() && end == word.data() + word.size() && count >= 0
             ? std::optional(count)
             : std::nullopt;
}

/// Parses the ncalls column: `12`, or `12/3` for 12 calls of which 3 are primitive.
std::optional<Row> parse_call_counts(std::string_view word) {
  const size_t slash = word.find('/');
  const std::optional<int64_t> calls = parse_count(word.substr(0, slash));
  const std::optional<int64_t> primitive =
      slash == std::string_view::npos ? calls : parse_count(word.substr(slash + 1));
  return calls && primitive ? std::optional(Row{"", *calls, *primitive}) : std::nullopt;
}

/// The unit that a table's column titles give for its times, in seconds.
double time_unit(const std::string& titles) {
  if (contains_pattern(titles, "(ms)")) return 1e-3;
  // The first is the Greek letter, and the second the micro sign.
  if (contains_pattern(titles, "μs)") || contains_pattern(titles, "µs)") ||
      contains_pattern(titles, "(us)"))
    return 1e-6;
  return 1;
}

bool is_function_name(const std::string& name) { return Location::of(name).function != name; }

/// Parses a line such as "12 function calls (3 primitive calls) in 0.5 seconds".
std::optional<Row> parse_summary(Words words) {
  const size_t at = index_of(words, "function");
  if (at == 0 || at + 4 >= words.size() || words[at + 1] != "calls") return std::nullopt;
  std::optional<Row> totals = parse_call_counts(words[at - 1]);
  const Words rest = words.subspan(at + 2);
  const size_t in = index_of(rest, "in");
  const std::optional<double> seconds =
      in + 1 < rest.size() ? parse_number(rest[in + 1]) : std::nullopt;
  if (!totals || !seconds) return std::nullopt;
  totals->primitive_calls = parse_count(rest[0].substr(1)).value_or(totals->calls);
  totals->self_seconds = *seconds;
  return totals;
}

}  // namespace

void TableReader::read_line(std::string line, int64_t number, bool has_line_end) {
  line_ = number;
  strip_paste_artefacts(line);
  if (line.empty()) return;
  if (!wrapped_row_.empty() && !parse_call_counts(split_words(line + " .")[0]))
    line.insert(0, wrapped_row_ + " ");
  wrapped_row_.clear();
  const std::vector<std::string_view> words = split_words(line);
  if (words.empty() || read_heading(words) || read_row(words, has_line_end)) return;
  if (listing_ != Listing::rows) read_edge(words);
  interrupted_ = true;
}

bool TableReader::read_heading(Words words) {
  const size_t size = words.size();
  if (const std::optional<Row> totals = parse_summary(words)) {
    finish();
    next_heading_ = {.totals = totals, .line = line_};
  } else if (const size_t at = index_of(words, "reduced");
             at + 4 < size && words[at + 1] == "from" && parse_count(words[at + 2])) {
    if (!next_heading_.rows_before_reduction)
      next_heading_.rows_before_reduction = parse_count(words[at + 2]);
    next_heading_.rows_after_reduction = parse_count(words[at + 4]);
  } else if (words[0] == "Function" && size <= 4 &&
             (words.back() == "by..." || words.back() == "called...")) {
    listing_ = words.back() == "by..." ? Listing::callers : Listing::callees;
    if (table_.rows.empty() && table_.edges.empty())
      heading_ = {.totals = next_heading_.totals, .line = line_};
    next_heading_ = {};
  } else if (const bool sampled = index_of(words, "nsamples") < size;
             (sampled || index_of(words, "ncalls") < size) &&
             words.back().starts_with("filename") && size >= 5) {
    finish();
    next_heading_.has_columns = true;
    next_heading_.sampled = sampled;
    next_heading_.has_percentages = index_of(words, "sample%") < size;
    const std::string titles = join_words(words);
    next_heading_.unit = time_unit(titles);
    if (next_heading_.line == 0) next_heading_.line = line_;
  } else {
    return false;
  }
  return true;
}

bool TableReader::read_row(Words words, bool has_line_end) {
  std::optional<Row> row = parse_call_counts(words[0]);
  if (!row) return false;
  const bool has_new_heading = next_heading_.line != 0;
  const Heading& heading = has_new_heading ? next_heading_ : heading_;
  const bool expects_row = has_new_heading
                               ? next_heading_.has_columns
                               : listing_ == Listing::rows && heading_.has_columns && !interrupted_;
  std::vector<double> numbers;
  for (size_t i = 1; i < std::min<size_t>(words.size(), 5) &&
                     words[i].find('.') != std::string_view::npos && parse_number(words[i]);
       ++i) {
    numbers.push_back(*parse_number(words[i]));
  }
  // A time per call is blank where there were no calls to divide by.
  const size_t needed_numbers =
      heading.has_percentages ? 4
                              : 2 + (row->calls > 0 ? 1 : 0) + (row->primitive_calls > 0 ? 1 : 0);
  row->name = join_words(words.subspan(1 + numbers.size()));
  const bool has_function_name = is_function_name(row->name);
  if (numbers.size() >= needed_numbers && row->name.empty() && has_line_end) {
    wrapped_row_ = join_words(words);
    return true;
  }
  if (numbers.size() < needed_numbers || !(has_function_name || (expects_row && has_line_end))) {
    if (expects_row && (has_function_name || !numbers.empty()))
      warn(line_, has_line_end
                      ? "this is not a row of ncalls, tottime, percall, cumtime, percall and a "
                        "name, so it is left out"
                      : "the last row is cut short, and left out");
    return false;
  }
  if (has_new_heading || listing_ != Listing::rows || (interrupted_ && names_.contains(row->name)))
    finish();
  if (table_.rows.empty()) heading_ = std::exchange(next_heading_, {});
  if (heading_.line == 0) heading_.line = line_;
  interrupted_ = false;
  size_t self_column = 0;
  size_t total_column = numbers.size() == 4 || row->calls > 0 ? 2 : 1;
  if (heading_.has_percentages) {
    self_column = 1;
    total_column = 3;
  }
  row->self_seconds = heading_.unit * numbers[self_column];
  row->total_seconds = heading_.unit * numbers[total_column];
  if (heading_.has_percentages) std::swap(row->calls, row->primitive_calls);
  const std::string_view digits = words[1 + self_column];
  table_.resolution =
      heading_.unit * std::pow(10.0, 1 - static_cast<double>(digits.size() - digits.find('.')));
  names_.insert(row->name);
  table_.rows.push_back(std::move(*row));
  return true;
}

void TableReader::read_edge(Words words) {
  if (const size_t arrow = index_of(words, listing_ == Listing::callers ? "<-" : "->");
      arrow < words.size()) {
    listed_function_ = join_words(words.first(arrow));
    words = words.subspan(arrow + 1);
  }
  if (words.size() < 2 || listed_function_.empty()) return;
  Edge edge;
  if (const std::optional<Row> counts = parse_call_counts(words[0]);
      counts && words.size() > 3 && parse_number(words[1]) && parse_number(words[2])) {
    edge = {join_words(words.subspan(3)),
            {listed_function_, counts->calls, counts->primitive_calls, *parse_number(words[1]),
             *parse_number(words[2])}};
  } else {
    // The `profile` module prints name(count) and a time that is not the edge's.
    const std::string name = join_words(words.first(words.size() - 1));
    const size_t bracket = name.rfind('(');
    const std::optional<int64_t> count =
        bracket == std::string_view::npos
            ? std::nullopt
            : parse_count(std::string_view(name).substr(bracket + 1, name.size() - bracket - 2));
    if (!count || !parse_number(words.back())) return;
    edge = {name.substr(0, bracket), {listed_function_, *count, *count}, false};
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
    table_.title = fmt::format("{}line {}", line_prefix_, heading_.line);
    table_.sampled = heading_.sampled;
    table_.rows_before_reduction = heading_.rows_before_reduction;
    table_.has_totals = heading_.totals.has_value();
    table_.set_totals_from_rows();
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
  listed_function_.clear();
  listing_ = Listing::rows;
}

void TableReader::warn(int64_t line, const std::string& problem) {
  constexpr size_t kMaxWarnings = 20;
  if (reading_.warnings.size() < kMaxWarnings)
    reading_.warnings.push_back(fmt::format("{}line {}: {}", line_prefix_, line, problem));
}

void read_tables(std::string text, const std::string& line_prefix, ReadResult& reading) {
  normalise_text(text);
  TableReader reader(reading, line_prefix);
  int64_t number = 0;
  for (size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
    end = text.find('\n', begin);
    reader.read_line(text.substr(begin, end - begin), ++number, end != std::string_view::npos);
  }
  reader.finish();
}

}  // namespace muzero::profile
