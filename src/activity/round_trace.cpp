#include "activity/round_trace.hpp"

#include <algorithm>
#include <filesystem>

#include "launch/job_step.hpp"
#include "launch/provenance.hpp"

namespace wattlap {
namespace {

Result<std::string> make_kept_folder(const std::string& parent) {
  std::error_code error;
  std::filesystem::create_directories(parent, error);
  std::string path = std::filesystem::absolute(parent) / "round-XXXXXX";
  if (!error && mkdtemp(path.data()) != nullptr) return path;
  return fail("--trace-dir: cannot make a folder in '{}': {}", parent,
              error ? error.message() : errno_text());
}

}  // namespace

Result<void> RoundTrace::prepare(RunOptions& options) {
  has_other_tasks_ = job_step_of(own_environment(), expand_path(options.output)).has_value();
  cupti_ = rocprof_ = fail("only a command that wattlap starts can be traced");
  if (options.command.empty()) return {};
  if (kept_in_) {
    const auto kept = make_kept_folder(expand_path(*kept_in_));
    if (!kept) return failure_of(kept);
    folder_ = *kept;
  } else {
    auto scratch = PrivateFolder::create();
    if (!scratch) return failure_of(scratch);
    folder_ = scratch_.emplace(std::move(*scratch)).path();
  }
  // The vendor is not known yet, but trying rocprofv3 out takes too long to be done once counters are read.
  cupti_ = cupti_tracer(folder_);
  if (options.source.source != "nvml") rocprof_ = rocprof_tracer(folder_, options.command.front());
  return {};
}

Outfit RoundTrace::equip(const Inventory& inventory) {
  const bool may_be_nvidia = inventory.cards.empty() && !rocprof_;
  tracer_ = inventory.vendor == Vendor::nvidia || may_be_nvidia ? cupti_ : rocprof_;
  return tracer_ ? tracer_->outfit : Outfit{};
}

Result<ActivityFindings> RoundTrace::read(const Report& report, const std::string& report_path) const {
  if (!tracer_) return failure_of(tracer_);
  const auto paths = traces_under(folder_);
  if (!paths) return failure_of(paths);
  if (paths->empty()) return fail("{}", tracer_->why_silent);

  ReadingBudget budget([&] { return signals_.stop_is_pending(); });
  std::deque<TraceInput> inputs(1, {"the trace", {}});
  std::deque<Trace>& traces = inputs.front().traces;
  for (const std::string& path : *paths) {
    auto trace = read_trace(path, budget);
    if (!trace && signals_.stop_is_pending()) return fail("reading the trace was interrupted");
    traces.push_back(trace ? std::move(*trace)
                           : Trace{.method = tracer_->method, .declined = trace.error().message});
  }
  if (std::all_of(traces.begin(), traces.end(), [](const Trace& trace) { return trace.declined; }))
    return fail("{}", *traces.front().declined);

  auto found = activity_in_round(std::move(inputs), report, report_path, {});
  if (!found) return found;
  if (rocprof_left_records(folder_)) {
    found->make_lower_bound("a process died before rocprofv3 wrote its trace, or is still running");
  } else if (tracer_->method == "rocprofv3" && (report.aborted || report.exit_code > 128)) {
    found->make_lower_bound("a signal ended the command, and rocprofv3 may not have written every trace");
  }
  if (has_other_tasks_) found->make_lower_bound("only the first of this node's tasks was traced");
  return found;
}

void RoundTrace::complete(Report& report, const std::optional<std::string>& report_path) {
  auto found = read(report, report_path.value_or("report"));
  add_activity(found ? std::move(*found) : sampled_activity(report, found.error().message), report_path,
               report);
  scratch_.reset();
  if (kept_in_ && tracer_) report.activity->trace_folder = folder_;
}

}  // namespace wattlap
