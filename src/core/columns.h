#pragma once

// Stores structs as named, typed columns in a safetensors file. A struct lists its members in a
// static function `columns()`. Each member is a number, a string, such a struct, or a vector of
// numbers or of such structs.
//
// A column is named by its path, as in "episodes.moves.action", and holds that member's values for
// all the rows. A vector or a string also has a column "PATH.lengths". A column that a file lacks
// leaves its member at the default, so adding a member needs no migration.

#include <deque>

#include "core/bytes.h"
#include "core/named_arrays.h"
#include "core/stored_as.h"

namespace muzero {

template <class T>
concept HasColumns = requires { T::columns(); };

template <class T>
concept StoredNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// The safetensors dtype of a number.
template <StoredNumber T>
std::string stored_type() {
  if constexpr (std::is_enum_v<T>) {
    return stored_type<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return "BOOL";
  } else if constexpr (std::is_same_v<T, char> || std::is_unsigned_v<T>) {
    return "U" + std::to_string(8 * sizeof(T));
  } else {
    return (std::is_integral_v<T> ? "I" : "F") + std::to_string(8 * sizeof(T));
  }
}

/// Calls visit(the column's path, a pointer to that member of each row) for each column of a
/// struct.
template <class Row, class Visit>
void for_each_column(const std::string& path, const std::vector<Row*>& rows, const Visit& visit) {
  const auto visit_column = [&](const auto& column) {
    std::vector<decltype(&(rows[0]->*column.member))> members(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) members[i] = &(rows[i]->*column.member);
    visit(path.empty() ? column.name : path + "." + column.name, members);
  };
  std::apply([&](const auto&... columns) { (visit_column(columns), ...); }, Row::columns());
}

/// Collects the columns of some rows, and writes them as one safetensors file.
class ColumnWriter {
 public:
  /// The rows must stay where they are until `bytes` is called.
  template <class T>
  void write(const std::string& path, const std::vector<const T*>& rows) {
    if constexpr (HasColumns<T>) {
      for_each_column(path, rows,
                      [&](const std::string& name, const auto& all) { write(name, all); });
    } else if constexpr (StoredNumber<T>) {
      write_numbers<T>(path, rows, [](const T& number) { return number; });
    } else {
      write_numbers<uint64_t>(path + ".lengths", rows, [](const T& list) { return list.size(); });
      write_items(path, rows);
    }
  }

  std::string bytes() const { return arrays_.bytes(); }

 private:
  template <class Number, class Row, class NumberOf>
  void write_numbers(const std::string& path, const std::vector<const Row*>& rows,
                     const NumberOf& number_of) {
    std::string& bytes = buffers_.emplace_back(rows.size() * sizeof(Number), '\0');
    for (size_t i = 0; i < rows.size(); ++i) {
      const Number number = number_of(*rows[i]);
      std::memcpy(&bytes[i * sizeof number], &number, sizeof number);
    }
    arrays_.add(path, stored_type<Number>(), {std::ssize(rows)}, {bytes});
  }

  template <class List>
  void write_items(const std::string& path, const std::vector<const List*>& lists) {
    using Item = typename List::value_type;
    if constexpr (StoredNumber<Item>) {
      std::vector<std::string_view> pieces;
      int64_t count = 0;
      for (const List* list : lists) {
        pieces.push_back(bytes_of(*list));
        count += std::ssize(*list);
      }
      arrays_.add(path, stored_type<Item>(), {count}, std::move(pieces));
    } else {
      std::vector<const Item*> items;
      for (const List* list : lists) {
        for (const Item& item : *list) items.push_back(&item);
      }
      write(path, items);
    }
  }

  NamedArraysWriter arrays_;
  std::deque<std::string> buffers_;
};

/// Reads columns back into rows. It checks types and lengths, since a file may come from anyone.
class ColumnReader {
 public:
  explicit ColumnReader(std::string_view file) : arrays_(file), file_size_(file.size()) {}

  template <class T>
  void read(const std::string& path, const std::vector<T*>& rows) const {
    if constexpr (HasColumns<T>) {
      for_each_column(path, rows,
                      [&](const std::string& name, const auto& all) { read(name, all); });
    } else if constexpr (StoredNumber<T>) {
      if (arrays_.find(path) == nullptr) return;
      ByteReader numbers(column<T>(path, rows.size()));
      for (T* number : rows) numbers(*number);
    } else if (arrays_.find(path + ".lengths") != nullptr) {
      read_lists(path, rows);
    }
  }

 private:
  template <class Number>
  std::string_view column(const std::string& path, size_t count) const {
    const NamedArraysReader::Array* array = arrays_.find(path);
    require_stored(array != nullptr && array->type == stored_type<Number>() &&
                       array->bytes.size() == count * sizeof(Number),
                   path.c_str());
    return array->bytes;
  }

  template <class List>
  void read_lists(const std::string& path, const std::vector<List*>& lists) const {
    using Item = typename List::value_type;
    // A struct takes at least 8 bytes a row in the file. This bounds the memory that a damaged
    // length can make the reader allocate.
    constexpr size_t kMinItemBytes = StoredNumber<Item> ? sizeof(Item) : 8;
    ByteReader lengths(column<uint64_t>(path + ".lengths", lists.size()));
    size_t total = 0;
    for (List* list : lists) {
      const auto length = lengths.next<uint64_t>();
      require_stored(length <= file_size_ / kMinItemBytes - total, path.c_str());
      list->resize(length);
      total += length;
    }
    if constexpr (StoredNumber<Item>) {
      std::string_view bytes = column<Item>(path, total);
      for (List* list : lists)
        bytes.remove_prefix(
            bytes.copy(reinterpret_cast<char*>(list->data()), bytes_of(*list).size()));
    } else {
      std::vector<Item*> items;
      for (List* list : lists) {
        for (Item& item : *list) items.push_back(&item);
      }
      read(path, items);
    }
  }

  NamedArraysReader arrays_;
  size_t file_size_;
};

template <HasColumns T>
std::string to_columns(const T& value) {
  ColumnWriter writer;
  writer.write<T>("", {&value});
  return writer.bytes();
}

template <HasColumns T>
T from_columns(std::string_view file) {
  T value{};
  ColumnReader(file).read<T>("", {&value});
  return value;
}

}  // namespace muzero
