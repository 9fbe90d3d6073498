#include "cpu/training_table.hpp"

#include <algorithm>
#include <set>

#include "analysis/table_numbers.hpp"
#include "analysis/table_rows.hpp"
#include "analysis/trials.hpp"
#include "base/text.hpp"
#include "cpu/events.hpp"
#include "cpu/model.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostTrainingRows = 100'000;
constexpr std::size_t kMostWorkloads = 500;
constexpr double kLargestRate = 1e18;

/// Empty unless the header has all four.
std::vector<std::string> default_predictors_in(const CsvReader& reader) {
  const std::vector<std::vector<std::string>> spellings{{"instructions"},
                                                        {"stalled_cycles", "stalls", "cycles"},
                                                        {"llc_misses", "llc_load_misses"},
                                                        {"fp_ops"}};
  std::vector<std::string> found;
  for (const std::vector<std::string>& names : spellings) {
    const auto name =
        std::find_if(names.begin(), names.end(), [&](const auto& each) { return reader.column(each); });
    if (name == names.end()) return {};
    found.push_back(*name);
  }
  return found;
}

std::vector<std::string> counters_in(const CsvReader& reader) {
  static const std::set<std::string_view> other_columns{
      "",        "workload", "power_w", "cpu",       "reference", "freq_mhz", "voltage_v", "copies",
      "threads", "cores",    "time",    "timestamp", "time_s",    "date",     "run",       "id",
      "index",   "host",     "label",   "note",      "notes",     "comment",  "energy_j"};
  std::vector<std::string> names = reader.header();
  std::erase_if(names, [](const std::string& name) {
    return other_columns.contains(name) || name.starts_with("unnamed");
  });
  return names;
}

class TrainingRows {
 public:
  TrainingRows(CsvReader& reader, const TrainingTableOptions& options) : reader_(reader), options_(options) {}

  Result<TrainingTable> read() {
    if (const auto found = find_columns(); !found) return failure_of(found);
    for (;;) {
      const auto more = reader_.next_row();
      if (!more) return failure_of(more);
      if (!*more) break;
      if (const auto added = add_row(); !added) return failure_of(added);
    }
    if (const auto stored = store_numbers(); !stored) return failure_of(stored);
    return std::move(table_);
  }

 private:
  Result<void> find_columns() {
    std::vector<std::string> predictors = options_.predictors;
    if (predictors.empty()) predictors = default_predictors_in(reader_);
    if (predictors.empty()) predictors = counters_in(reader_);
    if (predictors.empty()) return fail("it has no column of counter rates beside workload and power_w");
    if (predictors.size() > kMostPredictors)
      return fail("a model has at most {} predictors; name them with --predictors", kMostPredictors);
    numeric_ = {"power_w"};
    for (const std::string& name : predictors) {
      if (name == "power_w" || name == "workload") return fail("{} cannot be a predictor", name);
      if (!reader_.column(name))
        return fail("it has no column '{}'; there are {}", name, some_of(reader_.header()));
      numeric_.push_back(name);
      table_.columns.push_back({name});
    }
    if (options_.wants_frequency && reader_.column("freq_mhz")) numeric_.emplace_back("freq_mhz");
    for (const std::string& name : numeric_) {
      if (std::count(reader_.header().begin(), reader_.header().end(), name) > 1)
        return fail("the header on line {} has {} twice; rename or remove one", reader_.line_number(), name);
    }
    return {};
  }

  std::string text_of(std::string_view column) const {
    return valid_utf8(reader_.cell(reader_.column(column).value_or(SIZE_MAX)));
  }

  Result<void> keep_common(const char* column, std::optional<std::string>& common) const {
    const std::string text = text_of(column);
    if (text.empty() || common.value_or(text) == text) {
      if (!text.empty()) common = text;
      return {};
    }
    return fail("line {}: {} is '{}', but earlier '{}'; fit each on its own", reader_.line_number(), column,
                shortened(text, 80), shortened(*common, 80));
  }

  Result<void> add_row() {
    const auto is_header = rows_.is_header("power_w");
    if (!is_header) return failure_of(is_header);
    const bool gives_units = table_.workloads.empty() && column_key(text_of("power_w")) == "w";
    if (*is_header || rows_.is_remark() || gives_units || rows_.is_total()) return {};
    if (auto checked = rows_.check_width(); !checked) return checked;
    const std::size_t line = reader_.line_number();
    if (reader_.row_is_torn()) return fail("line {} is cut short", line);
    if (table_.workloads.size() == kMostTrainingRows)
      return fail("it has more than {} rows", kMostTrainingRows);
    table_.workloads.push_back(text_of("workload"));
    if (table_.workloads.back().empty()) return fail("line {} names no workload", line);
    distinct_.insert(table_.workloads.back());
    if (distinct_.size() > kMostWorkloads) return fail("it has more than {} workloads", kMostWorkloads);
    for (const std::string& name : numeric_) {
      const std::string_view unit = name == "power_w" ? "W" : "";
      cells_.push_back(
          {line, name, std::string(reader_.cell(*reader_.column(name))), name == "freq_mhz" ? "MHz" : unit});
    }
    return keep_common("cpu", table_.cpu).and_then([&] {
      return keep_common("reference", table_.reference);
    });
  }

  Result<void> store_numbers() {
    const auto values = read_table_numbers(cells_, reader_.separator(), options_.decimal_mark);
    if (!values) return failure_of(values);
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      const Figure value = (*values)[index];
      const std::size_t column = index % numeric_.size();
      const bool is_rate = column > 0 && column <= table_.columns.size();
      if (!value)
        return fail("{}, which is not a number; fill it in, or remove the row", cells_[index].quoted());
      if (*value > kLargestRate || *value < (is_rate ? 0 : 1e-6))
        return fail("{}, but must be {}, and below 1e18", cells_[index].quoted(),
                    is_rate ? "0 or more" : "above 0");
      std::vector<double>& other = column == 0 ? table_.power_w : table_.frequency_mhz;
      (is_rate ? table_.columns[column - 1].rates : other).push_back(*value);
    }
    return {};
  }

  CsvReader& reader_;
  const TrainingTableOptions& options_;
  TableRows rows_{reader_};
  std::vector<std::string> numeric_;  ///< Power, the predictors, and perhaps the frequency.
  std::vector<NumberCell> cells_;
  std::set<std::string> distinct_;
  TrainingTable table_;
};

}  // namespace

Result<TrainingTable> read_training_table(const std::string& path, const TrainingTableOptions& options) {
  return CsvReader::open(path, {"workload", "power_w"}).and_then([&](CsvReader reader) {
    return TrainingRows(reader, options).read();
  });
}

std::string to_csv(const TrainingTable& table) {
  std::string text = "workload,power_w";
  for (const RateColumn& column : table.columns) text += ',' + escape_csv(column.name);
  text += ",reference,cpu\n";
  for (std::size_t row = 0; row < table.workloads.size(); ++row) {
    text += fmt::format("{},{:.9g}", escape_csv(table.workloads[row]), table.power_w[row]);
    for (const RateColumn& column : table.columns) text += fmt::format(",{:.9g}", column.rates[row]);
    text += fmt::format(",{},{}\n", table.reference.value_or(""), escape_csv(table.cpu.value_or("")));
  }
  return text;
}

}  // namespace wattlap
