#include "analysis/trials_from_tables.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "analysis/table_numbers.hpp"
#include "analysis/table_rows.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostTableRows = 1'000'000;
constexpr double kLargestTableFigure = 1e18;
/// No card runs below 10 W or 10 MHz, so 1.400 is a thousands mark, or kilowatts or gigahertz.
constexpr double kLowestRealSetting = 10;
constexpr std::array<const char*, 3> kWorkloadColumns{"gpu", "num_gpus", "workload"};

/// The values seen in each column, as they were written.
using ValuesSeen = std::map<std::string, std::set<std::string>>;

struct FigureColumn {
  std::string key;
  std::string_view unit;
  std::function<void(Trial&, double)> store;
  double lowest = 0;
  std::size_t index = 0;
};

std::optional<FigureColumn> figure_column(const std::string& key, const RecommendOptions& options) {
  const auto into = [](Figure Trial::*field) {
    return [field](Trial& t, double value) { t.*field = value; };
  };
  if (key == "time_s") return {{key, "s", into(&Trial::time_s)}};
  if (key == "energy_j") return {{key, "J", into(&Trial::energy_j)}};
  if (key == "power_cap_w")
    return {{key, "W", [](Trial& t, double watts) { t.point.power_cap_w = watts; }, kLowestRealSetting}};
  if (key == "core_clock_mhz")
    return {{key, "MHz", [](Trial& t, double mhz) { t.point.clock_mhz = mhz; }, kLowestRealSetting}};
  if (key == kUnnamedWork || key == "tokens" || key == "output_tokens" || key.starts_with(metric::kWork)) {
    const std::string kind = key.substr(key.find('.') + 1);
    return {{key, "", [kind](Trial& trial, double value) { trial.work[kind] = value; }}};
  }
  for (const auto& limit : options.max_latency_ms) {
    const std::string& name = limit.first;
    if (key == column_key(metric::kLatency + name) || key == column_key(name + "_ms") ||
        key == column_key(name))
      return {{metric::kLatency + name, "ms", [name](Trial& t, double ms) { t.latency_ms[name] = ms; }}};
  }
  if (key.starts_with(metric::kLatency)) {
    const std::string name = key.substr(key.find('.') + 1);
    return {{key, "ms", [name](Trial& t, double ms) { t.latency_ms[name] = ms; }}};
  }
  return std::nullopt;
}

/// 8 and 8.0 are one value, since a spreadsheet writes either.
std::string plain_value(std::string_view text) {
  const Figure number = text.size() < 16 ? parse_number(text) : std::nullopt;
  return number ? fmt::format("{}", *number) : std::string(text);
}

class SweepTable {
 public:
  SweepTable(CsvReader& reader, const std::string& path, const TableOptions& table, ValuesSeen& workloads)
      : reader_(reader), path_(path), table_(table), workloads_(workloads) {}

  Result<std::vector<Trial>> read(const RecommendOptions& options) {
    if (const auto found = find_columns(options); !found) return failure_of(found);
    for (;;) {
      const auto more = reader_.next_row();
      if (!more) return failure_of(more);
      if (!*more) break;
      if (const auto added = add_row(); !added) return failure_of(added);
    }
    if (const auto stored = store_figures(); !stored) return failure_of(stored);
    return std::move(trials_);
  }

  /// The values that --where was tried on.
  const ValuesSeen& offered() const { return offered_; }

 private:
  Result<void> find_params() {
    const std::vector<std::string>& header = reader_.header();
    for (const std::string& key : table_.axes) {
      if (!reader_.column(key))
        return fail("--axis: there is no column '{}'; there are {}", key, some_of(header));
    }
    for (std::size_t index = 0; index < header.size(); ++index) {
      const std::string& key = header[index];
      const bool is_marked = key.starts_with("param.");
      if (!is_marked && key != "concurrency" && !table_.axes.contains(key)) continue;
      if (!params_.emplace(is_marked ? key.substr(key.find('.') + 1) : key, index).second)
        return fail("the header on line {} has {} twice; rename or remove one", reader_.line_number(), key);
    }
    return {};
  }

  Result<void> find_columns(const RecommendOptions& options) {
    const std::vector<std::string>& header = reader_.header();
    const std::size_t line = reader_.line_number();
    if (auto found = find_params(); !found) return found;
    if (!reader_.column("power_cap_w") && !reader_.column("core_clock_mhz") && params_.empty())
      return fail("the header on line {} has neither power_cap_w nor core_clock_mhz, and no --axis", line);
    std::set<std::string> used;
    for (std::size_t index = 0; index < header.size(); ++index) {
      const std::string& key = header[index];
      auto figure = figure_column(key, options);
      const bool matters = figure || table_.where.contains(key) || key == "label" ||
                           std::count(kWorkloadColumns.begin(), kWorkloadColumns.end(), key) > 0;
      if (matters && !used.insert(figure ? figure->key : key).second)
        return fail("the header on line {} has {} twice; rename or remove one", line,
                    figure ? figure->key : key);
      if (!figure) continue;
      figure->index = index;
      figures_.push_back(std::move(*figure));
    }
    for (const auto& [key, values] : table_.where) {
      if (!reader_.column(key))
        return fail("--where: there is no column '{}'; there are {}", key, some_of(header));
    }
    return {};
  }

  bool row_is_wanted() {
    bool wanted = true;
    for (const auto& [key, values] : table_.where) {
      const std::string value = plain_value(reader_.cell(*reader_.column(key)));
      offered_[key].insert(value);
      wanted = wanted && std::any_of(values.begin(), values.end(),
                                     [&](const std::string& each) { return plain_value(each) == value; });
    }
    return wanted;
  }

  /// "W, s, J" under the header. Other units go on to be refused as no numbers.
  bool row_is_units() const {
    return trials_.empty() && std::all_of(figures_.begin(), figures_.end(), [&](const FigureColumn& column) {
             const std::string text = column_key(reader_.cell(column.index));
             return text == to_lower(column.unit) || (column.unit.empty() && !parse_number(text));
           });
  }

  Result<void> add_row() {
    const auto is_header = rows_.is_header("energy_j");
    if (!is_header) return failure_of(is_header);
    if (*is_header || rows_.is_remark() || row_is_units() || !row_is_wanted()) return {};
    if (auto checked = rows_.check_width(); !checked) return checked;
    if (trials_.size() == kMostTableRows) return fail("it has more than {} rows", kMostTableRows);
    const std::size_t line = reader_.line_number();
    Trial& trial = trials_.emplace_back(Trial{.origin = fmt::format("{} line {}", path_, line)});
    if (const auto label = reader_.column("label")) trial.label = reader_.cell(*label);
    if (reader_.row_is_torn()) trial.defect = Defect{Warn::round_unread, "it is cut short"};
    // A sum of the settings would pass for the highest of them.
    if (rows_.is_total()) trial.defect = Defect{Warn::round_total, "it sums up other rows"};
    for (const auto& [name, column] : params_) {
      if (!reader_.cell(column).empty())
        trial.point.params[name] = normalized(plain_value(reader_.cell(column)));
    }
    if (const auto cards = reader_.column("num_gpus"); cards && parse_number(reader_.cell(*cards)) >= 1.0)
      trial.cards = parse_number(reader_.cell(*cards));
    bool has_setting = !trial.defect && !trial.point.params.empty();
    for (const FigureColumn& column : figures_) {
      const std::string_view text = trial.defect ? "" : reader_.cell(column.index);
      cells_.push_back({line, column.key, std::string(text), column.unit});
      has_setting = has_setting || (column.lowest > 0 && !text.empty());
    }
    for (const char* key : kWorkloadColumns) {
      const auto column = reader_.column(key);
      if (column && has_setting && !table_.axes.contains(key))
        workloads_[key].insert(plain_value(reader_.cell(*column)));
    }
    return {};
  }

  Result<void> store_figures() {
    const auto values = read_table_numbers(cells_, reader_.separator(), table_.decimal_mark);
    if (!values) return failure_of(values);
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      const Figure value = (*values)[index];
      if (!value) continue;
      const FigureColumn& column = figures_[index % figures_.size()];
      const NumberCell& cell = cells_[index];
      if (*value <= 0) return fail("{}, but must be above 0; leave it empty if it is unknown", cell.quoted());
      if (*value < column.lowest) {
        return fail("{}, and no card runs at {} {}; write it in {}, with no thousands mark", cell.quoted(),
                    *value, column.unit, column.unit);
      }
      if (*value > kLargestTableFigure || *value < 1 / kLargestTableFigure)
        return fail("{}, which is out of range", cell.quoted());
      column.store(trials_[index / figures_.size()], *value);
    }
    return {};
  }

  CsvReader& reader_;
  const std::string& path_;
  const TableOptions& table_;
  ValuesSeen& workloads_;
  ValuesSeen offered_;
  TableRows rows_{reader_};
  std::vector<FigureColumn> figures_;
  std::map<std::string, std::size_t> params_;  ///< Their columns.
  std::vector<Trial> trials_;
  std::vector<NumberCell> cells_;  ///< One for each of `figures_` in each of `trials_`.
};

/// "gpu has 'A40' and 'V100'; workload has ..."
std::string values_by_column(const ValuesSeen& seen) {
  std::vector<std::string> parts;
  for (const auto& [key, values] : seen)
    parts.push_back(key + " has " + some_of({values.begin(), values.end()}));
  return join(parts, "; ");
}

}  // namespace

Result<Recommendation> recommend_from_tables(const std::vector<std::string>& paths, const TableOptions& table,
                                             const RecommendOptions& options) {
  std::vector<Trial> trials;
  ValuesSeen workloads;
  ValuesSeen offered;
  for (const std::string& path : paths) {
    auto reader = CsvReader::open(path, {"time_s", "energy_j"});
    if (!reader) return fail("{}: {}", path, reader.error().message);
    SweepTable rows(*reader, path, table, workloads);
    auto read = rows.read(options);
    if (!read) return fail("{}: {}", path, read.error().message);
    std::move(read->begin(), read->end(), std::back_inserter(trials));
    for (const auto& [key, values] : rows.offered()) offered[key].insert(values.begin(), values.end());
  }
  const std::string files = join(paths, ", ");
  if (trials.empty() && !offered.empty())
    return fail("{}: no row matches --where: {}", files, values_by_column(offered));
  std::erase_if(workloads, [](const auto& column) { return column.second.size() == 1; });
  if (!workloads.empty()) {
    return fail("{}: the rows mix workloads: {}. Pick one sweep with --where COLUMN=VALUE", files,
                values_by_column(workloads));
  }
  auto recommendation = recommend_from_trials(std::move(trials), options);
  if (!recommendation)
    return fail("{}: {}, with --where COLUMN=VALUE if need be", files, recommendation.error().message);
  return recommendation;
}

}  // namespace wattlap
