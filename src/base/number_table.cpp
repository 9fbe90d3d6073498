#include "base/number_table.hpp"

#include <cmath>

#include "base/csv_reader.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr double kLargestInTable = 1e9;

/// The last of `names` is the text's.
Result<void> stream_rows(const std::string& path, const std::vector<std::string>& names,
                         const std::function<Result<void>(const NumberRow&)>& take) {
  // The report may come from anywhere, and a pipe or a device would never end.
  if (!is_regular_file(path)) return fail("it is missing, or not a plain file");
  auto table = CsvReader::open(path, names);
  if (!table) return failure_of(table);
  std::vector<std::size_t> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(*table->column(name));
  NumberRow row{.numbers = std::vector<std::optional<double>>(names.size() - 1)};
  for (;;) {
    const auto more = table->next_row();
    if (!more) return failure_of(more);
    if (!*more || table->row_is_torn()) return {};
    for (std::size_t index = 0; index < row.numbers.size(); ++index) {
      const auto number = table->number(columns[index]);
      if (!number) return failure_of(number);
      if (std::abs(number->value_or(0)) > kLargestInTable)
        return fail("line {}: {} is out of range", table->line_number(), names[index]);
      row.numbers[index] = *number;
    }
    row.text = table->cell(columns.back());
    if (const auto taken = take(row); !taken)
      return fail("line {}: {}", table->line_number(), taken.error().message);
  }
}

}  // namespace

Result<void> read_number_table(const std::string& path, std::vector<std::string> number_columns,
                               const std::string& text_column,
                               const std::function<Result<void>(const NumberRow&)>& take) {
  number_columns.push_back(text_column);
  const auto read = stream_rows(path, number_columns, take);
  if (!read) return fail("{}: {}", path, read.error().message);
  return {};
}

}  // namespace wattlap
