#pragma once

#include <set>
#include <span>
#include <string_view>

#include "profile/profile.h"

namespace muzero::profile {

/// Finds what pstats printed, among any other text. It is given one line at a time.
class TableReader {
 public:
  /// `where` comes before the line's number in titles and warnings.
  TableReader(Reading& reading, std::string where) : reading_(reading), where_(std::move(where)) {}

  /// `whole` is false for a last line that has no line end.
  void read_line(std::string line, int64_t number, bool whole);
  /// Ends the table in progress.
  void finish();

 private:
  using Words = std::span<const std::string_view>;
  /// What has been said of the next table.
  struct Heading {
    std::optional<Row> totals;
    std::optional<int64_t> rows_before_reduction, rows_after_reduction;
    bool has_columns = false;
    bool sampled = false;
    bool has_shares = false;
    double unit = 1;
    int64_t line = 0;
  };
  enum class Listing : uint8_t { rows, callers, callees };

  bool read_heading(Words words);
  bool read_row(Words words, bool whole);
  void read_edge(Words words);
  void add_rows_from_edges();
  void warn(int64_t line, const std::string& problem);

  Reading& reading_;
  std::string where_;
  int64_t line_ = 0;
  Heading next_, heading_;
  Profile table_;
  std::set<std::string> names_;
  std::set<std::pair<std::string, std::string>> edges_;
  Listing listing_ = Listing::rows;
  std::string subject_;      // of a listing's continued lines
  std::string wrapped_row_;  // numbers whose name should be on the next line
  bool interrupted_ = false;
};

void read_tables(std::string text, const std::string& where, Reading& reading);

}  // namespace muzero::profile
