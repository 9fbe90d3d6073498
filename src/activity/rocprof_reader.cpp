#include <algorithm>
#include <array>
#include <filesystem>

#include "activity/readers.hpp"
#include "base/csv_reader.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

/// "4" and "Agent 4" are both 4. "GPU 0" counts in another way, so it keeps its word.
std::string_view agent_key(std::string_view cell) {
  constexpr std::string_view kWord = "Agent";
  return cell.size() > kWord.size() + 1 && cell.starts_with(kWord) ? cell.substr(kWord.size() + 1) : cell;
}

/// The rows of a table of kernels or of copies.
class WorkTable {
 public:
  static Result<WorkTable> open(const std::string& path) {
    auto table = CsvReader::open(path, {"start_timestamp", "end_timestamp"});
    if (!table) return fail("it is neither a rocprofv3 trace nor a PyTorch one: {}", table.error().message);
    WorkTable work(std::move(*table));
    const bool has_kernels =
        work.agent_ && work.table_.column("kernel_name") && !work.table_.column("counter_name");
    if (has_kernels || (work.direction_ && work.source_ && work.destination_)) return work;
    return fail("it is neither rocprofv3's kernel trace nor its memory copy trace");
  }

  Result<void> read_into(Trace& trace, ReadingBudget& budget) {
    trace.lacks_kernels = !agent_;
    for (;;) {
      const auto more = table_.next_row();
      if (more && !*more) return {};
      const auto start = parse_integer<std::int64_t>(table_.cell(start_));
      const auto end = parse_integer<std::int64_t>(table_.cell(end_));
      // A last line may lack its line break and be whole. If it was cut inside its end, that is too early.
      if (!table_.line_ended() && (!more || table_.row_is_torn() || !start || !(end >= start))) {
        trace.cut_short = fmt::format("{} is cut short, in line {}", trace.path, table_.line_number());
        return {};
      }
      if (!more) return failure_of(more);
      if (!start || !end) {
        if (to_lower(table_.cell(start_)) == "start_timestamp") continue;  // Files were joined.
        return fail("line {}: '{}' is not a whole number of nanoseconds", table_.line_number(),
                    shortened(valid_utf8(table_.cell(start ? end_ : start_)), 40));
      }
      if (auto added = add_row(trace, budget, *start, *end); !added)
        return fail("line {}: {}", table_.line_number(), added.error().message);
    }
  }

 private:
  explicit WorkTable(CsvReader table)
      : table_(std::move(table)),
        start_(*table_.column("start_timestamp")),
        end_(*table_.column("end_timestamp")),
        agent_(table_.column("agent_id")),
        direction_(table_.column("direction")),
        source_(table_.column("source_agent_id")),
        destination_(table_.column("destination_agent_id")) {}

  Result<void> add_row(Trace& trace, ReadingBudget& budget, std::int64_t start_ns, std::int64_t end_ns) {
    const auto add = [&](std::size_t column, WorkKind kind) -> Result<void> {
      const std::string_view key = agent_key(table_.cell(column));
      if (key.empty() || key.size() > 32) return fail("it names no agent");
      return budget.add(trace, key, start_ns, end_ns, kind);
    };
    if (agent_) return add(*agent_, WorkKind::kernel);
    // A copy belongs to its GPU end. Between two cards it is the sender's.
    const std::string_view direction = table_.cell(*direction_);
    if (direction.ends_with("HOST_TO_HOST")) return {};
    if (direction.ends_with("HOST_TO_DEVICE")) return add(*destination_, WorkKind::copy);
    if (direction.ends_with("DEVICE_TO_HOST") || direction.ends_with("DEVICE_TO_DEVICE"))
      return add(*source_, WorkKind::copy);
    return fail("'{}' is not a direction of a copy", shortened(valid_utf8(direction), 40));
  }

  CsvReader table_;
  std::size_t start_;
  std::size_t end_;
  std::optional<std::size_t> agent_;
  std::optional<std::size_t> direction_;
  std::optional<std::size_t> source_;
  std::optional<std::size_t> destination_;
};

/// A GPU in the table of agents, by each number that a trace can give it.
struct GpuAgent {
  std::string node;
  std::string logical_node;
  std::string among_gpus;
  PciAddress address;
};

std::vector<GpuAgent> read_gpu_agents(const std::string& path) {
  if (!is_regular_file(path)) return {};
  auto table = CsvReader::open(path, {"node_id", "agent_type", "location_id", "domain"});
  std::vector<GpuAgent> agents;
  while (table && table->next_row().value_or(false) && agents.size() < ReadingBudget::kMostDevices) {
    const auto cell = [&](const char* name) { return table->cell(table->column(name).value_or(SIZE_MAX)); };
    if (cell("agent_type") != "GPU") continue;
    const auto location = parse_integer<unsigned>(cell("location_id"));
    const auto domain = parse_integer<unsigned>(cell("domain"));
    if (!location || !domain) return {};
    agents.push_back({std::string(cell("node_id")), std::string(cell("logical_node_id")),
                      fmt::format("GPU {}", agents.size()), PciAddress::from_location(*domain, *location)});
  }
  return agents;
}

/// CPUs take numbers too, and a container can hide cards, so only the address tells which card it is.
void find_addresses(const std::vector<GpuAgent>& agents, Trace& trace) {
  for (TraceDevice& device : trace.devices) {
    for (const auto number : {&GpuAgent::logical_node, &GpuAgent::node, &GpuAgent::among_gpus}) {
      const auto agent = std::find_if(agents.begin(), agents.end(),
                                      [&](const GpuAgent& each) { return each.*number == device.key; });
      if (!device.address && agent != agents.end()) device.address = agent->address;
    }
  }
}

}  // namespace

Result<Trace> read_rocprof_csv(const std::string& path, ReadingBudget& budget) {
  Trace trace{.path = path, .method = "rocprofv3", .clock = TraceClock::boottime};
  const auto read =
      WorkTable::open(path).and_then([&](WorkTable table) { return table.read_into(trace, budget); });
  if (!read) return failure_of(read);

  // Its own layout is HOST/PID_kernel_trace.csv.
  const std::filesystem::path file = path;
  const std::string name = file.filename();
  const std::string stem =
      name.substr(0, std::min(name.rfind("kernel_trace"), name.rfind("memory_copy_trace")));
  find_addresses(read_gpu_agents(file.parent_path() / (stem + "agent_info.csv")), trace);
  if (stem.ends_with('_') && parse_integer<int>(stem.substr(0, stem.size() - 1))) {
    for (TraceDevice& device : trace.devices)
      device.origin = real_name_of(file.has_parent_path() ? file.parent_path() : ".");
  }
  return trace;
}

}  // namespace wattlap
