#pragma once

#include <set>
#include <span>
#include <string_view>

#include "profile/profile.h"

namespace muzero::profile {

/// Finds the tables that pstats printed, among any other text. It is given one line at a time.
class TableReader {
 public:
  /// `line_prefix` comes before the line number in titles and warnings.
  TableReader(ReadResult& reading, std::string line_prefix)
      : reading_(reading), line_prefix_(std::move(line_prefix)) {}

  /// `has_line_end` is false for a last line that may have been truncated.
  void read_line(std::string line, int64_t number, bool has_line_end);
  /// Ends the table in progress.
  void finish();

 private:
  using Words = std::span<const std::string_view>;
  /// What the lines above a table say about it.
  struct Heading {
    std::optional<Row> totals;
    std::optional<int64_t> rows_before_reduction, rows_after_reduction;
    bool has_columns = false;
    bool sampled = false;
    bool has_percentages = false;
    double unit = 1;  // in seconds
    int64_t line = 0;
  };
  enum class Listing : uint8_t { rows, callers, callees };

  bool read_heading(Words words);
  bool read_row(Words words, bool has_line_end);
  void read_edge(Words words);
  void add_rows_from_edges();
  void warn(int64_t line, const std::string& problem);

  ReadResult& reading_;
  std::string line_prefix_;
  int64_t line_ = 0;
  Heading next_heading_, heading_;
  Profile table_;
  std::set<std::string> names_;
  std::set<std::pair<std::string, std::string>> edges_;
  Listing listing_ = Listing::rows;
  /// The function whose callers or callees are being listed.
  std::string listed_function_;
  /// The numbers of a wrapped row, whose name should be on the next line.
  std::string wrapped_row_;
  /// Whether other text has come since the last row.
  bool interrupted_ = false;
};

/// Runs a TableReader over a whole text.
void read_tables(std::string text, const std::string& line_prefix, ReadResult& reading);

}  // namespace muzero::profile
