#include "launch/provenance.hpp"

#include <sys/utsname.h>

#include "base/environment.hpp"
#include "base/numbers.hpp"

namespace wattlap {

std::string_view generator() {
  return "wattlap " WATTLAP_VERSION;
}

std::string expand_path(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const bool is_code = pattern.starts_with("%h") || pattern.starts_with("%%");
    path += pattern.starts_with("%h") ? host_name() : std::string(1, pattern.front());
    pattern.remove_prefix(is_code ? 2 : 1);
  }
  return path;
}

ClocksReport clocks_report(const ClockReadings& clocks) {
  return {clocks.boot_id.empty() ? std::nullopt : std::optional(clocks.boot_id), clocks.realtime_ns,
          clocks.monotonic_ns, clocks.boottime_ns};
}

Report report_header(const RecordingOptions& options, const ClockReadings& start) {
  Report report;
  report.generator = generator();
  report.label = options.label;
  report.tags = options.tags;
  report.params = options.params;

  report.host = host_name();
  if (utsname system{}; uname(&system) == 0) report.kernel = system.release;
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
    if (!report.job_id) report.job_id = variable(name);
  }
  report.started_unix = round_to(static_cast<double>(start.realtime_ns) / 1e9, 6);
  report.clocks = clocks_report(start);
  return report;
}

}  // namespace wattlap
