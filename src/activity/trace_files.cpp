#include "activity/trace_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <set>

#include "activity/inject/record_file.h"
#include "activity/readers.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace wattlap {
namespace {

Result<Trace> read_by_kind(const std::string& path, ReadingBudget& budget) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return fail("{}", errno_text());
  if (!is_regular_file(path)) return fail("it is not a plain file; save the trace first");
  std::array<char, 4096> bytes{};
  const ssize_t count = read(file.get(), bytes.data(), bytes.size());
  if (count < 0) return fail("{}", errno_text());
  std::string_view start(bytes.data(), static_cast<std::size_t>(count));
  if (start.starts_with(WATTLAP_RECORD_MAGIC) || path.ends_with(WATTLAP_RECORD_SUFFIX))
    return read_record_file(path, budget);
  if (start.empty()) return fail("it is empty");
  if (start.starts_with("SQLite format"))
    return fail("it is a database; run rocprofv3 with --output-format csv, or 'rocpd convert -f csv'");
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  if (start.starts_with("\x1F\x8B") && path.ends_with(".csv.gz"))
    return fail("it is a packed table; unpack it first");
  if (is_utf16(start) && start.find('{') < 4) return fail("it is UTF-16; save it as UTF-8");
  const bool is_json =
      start.starts_with("\x1F\x8B") || trim(start).starts_with('{') || trim(start).starts_with('[');
  return is_json ? read_kineto_json(path, budget) : read_rocprof_csv(path, budget);
}

}  // namespace

Result<std::vector<std::string>> traces_under(const std::string& folder) {
  return find_files(folder, "", "").map([](std::vector<std::string> paths) {
    std::erase_if(paths, [](std::string_view path) {
      for (const std::string_view ending : {"kernel_trace.csv", "memory_copy_trace.csv", "trace.json",
                                            "trace.json.gz", WATTLAP_RECORD_SUFFIX}) {
        // macOS leaves a "._NAME" beside each file that it has packed.
        if (path.ends_with(ending)) return path.substr(path.rfind('/') + 1).starts_with("._");
      }
      return true;
    });
    return paths;
  });
}

Result<Trace> read_trace(const std::string& path, ReadingBudget& budget) {
  auto trace = read_by_kind(path, budget);
  if (!trace) return fail("{}: {}", path, trace.error().message);
  return trace;
}

Result<std::deque<TraceInput>> read_traces(const std::vector<std::string>& operands) {
  std::deque<TraceInput> inputs;
  std::set<FileIdentity> seen;
  ReadingBudget budget;
  for (const std::string& operand : operands) {
    const auto paths = is_folder(operand) ? traces_under(operand) : std::vector{operand};
    if (!paths) return failure_of(paths);
    if (paths->empty())
      return fail("{}: it holds no *kernel_trace.csv, *memory_copy_trace.csv or *trace.json[.gz]", operand);
    TraceInput& input = inputs.emplace_back(TraceInput{operand, {}});
    for (const std::string& path : *paths) {
      if (const auto identity = identity_of(path); identity && !seen.insert(*identity).second) continue;
      auto trace = read_trace(path, budget);
      if (!trace) return failure_of(trace);
      input.traces.push_back(std::move(*trace));
    }
  }
  return inputs;
}

}  // namespace wattlap
