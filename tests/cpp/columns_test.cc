#include "core/columns.h"

#include "helpers.h"

namespace muzero {
namespace {

struct OldRow {
  int32_t count = 0;
  std::vector<float> values;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"count", &OldRow::count}, StoredAs{"values", &OldRow::values}};
  }
};

/// Has OldRow's members in another order, and two more.
struct NewRow {
  std::string label = "none";
  std::vector<float> values;
  double weight = 7;
  int32_t count = 0;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"label", &NewRow::label}, StoredAs{"values", &NewRow::values},
                      StoredAs{"weight", &NewRow::weight}, StoredAs{"count", &NewRow::count}};
  }
};

struct RetypedRow {
  float count = 0;

  static constexpr auto columns() { return std::tuple{StoredAs{"count", &RetypedRow::count}}; }
};

template <class Row>
struct RowList {
  std::vector<Row> rows;

  static constexpr auto columns() { return std::tuple{StoredAs{"rows", &RowList::rows}}; }
};

std::string old_file() { return to_columns(RowList<OldRow>{{{1, {0.5, 2}}, {2, {}}, {3, {4}}}}); }

TEST(Columns, ANewMemberNeedsNoMigration) {
  const std::vector<NewRow> rows = from_columns<RowList<NewRow>>(old_file()).rows;
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].values, (std::vector<float>{0.5, 2}));
  EXPECT_EQ(rows[2].values, std::vector<float>{4});
  EXPECT_EQ(rows[1].count, 2);
  EXPECT_EQ(rows[1].label, "none");
  EXPECT_EQ(rows[1].weight, 7);
}

TEST(Columns, RefuseAnotherTypeAndLengthsThatDoNotFit) {
  EXPECT_REFUSED(from_columns<RowList<RetypedRow>>(old_file()), "damaged, in rows.count");
  for (const uint64_t rows : {uint64_t{2}, uint64_t{1} << 50}) {
    std::string file = old_file();
    const size_t at = NamedArraysReader(file).find("rows.lengths")->bytes.data() - file.data();
    std::memcpy(&file[at], &rows, sizeof rows);
    EXPECT_REFUSED(from_columns<RowList<OldRow>>(file), "damaged, in rows");
  }
}

}  // namespace
}  // namespace muzero
