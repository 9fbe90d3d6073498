#include "device/amdsmi/backend.hpp"

#include "base/capture.hpp"
#include "base/file.hpp"
#include "device/amdgpu/backend.hpp"
#include "device/amdsmi/controls.hpp"
#include "device/amdsmi/health.hpp"
#include "device/amdsmi/program.hpp"
#include "device/amdsmi/source.hpp"

namespace wattlap::amdsmi {
namespace {

std::vector<BundleFile> bundle_files(const SourceOptions& options) {
  const Program program(options.amd_smi, options.query_timeout);
  if (!program.is_installed()) return {};
  std::vector<BundleFile> files;
  for (const char* command : {"version", "list", "static", "metric"}) {
    const Capture run =
        capture({*program.path(), command, "--json"}, {options.query_timeout, 16 * kMebibyte}, PollFlag());
    const std::string end = run.end == Capture::End::exited
                                ? fmt::format("[exit status {}]\n", run.status.code)
                                : "[it did not end by itself]\n";
    files.push_back({fmt::format("amd-smi/{}.out", command), run.output, true});
    files.push_back({fmt::format("amd-smi/{}.err", command), run.errors + end, true});
    if (run.end == Capture::End::timed_out) break;
  }
  return files;
}

Result<std::unique_ptr<ActivityReader>> no_activity_reader(const SourceOptions& /*options*/,
                                                           const std::vector<CardRef>& /*cards*/) {
  return fail("it needs the driver's own readings, since one amd-smi call outlasts many of its steps");
}

}  // namespace

const Backend& backend() {
  static const Backend row{
      .name = "amd-smi",
      .vendor = amdgpu::backend().vendor,
      .origin = amdgpu::backend().origin,
      .path_in = [](const SourceOptions& options) { return options.amd_smi.value_or(""); },
      .path_variable = "WATTLAP_AMD_SMI",
      .is_quick = false,
      .sample_interval = std::chrono::seconds(2),
      .status_interval = std::chrono::seconds(16),
      .health_interval = std::chrono::seconds(30),
      .names_failed_cards = false,
      .throttle_counters_need =
          "on AMD they need an MI300 or newer, ROCm 6.3 or later, and no virtual function",
      .make_source = make_source,
      .make_controls = make_controls,
      .make_activity_reader = no_activity_reader,
      .make_health_reader = make_health_reader,
      .bundle_files = bundle_files};
  return row;
}

}  // namespace wattlap::amdsmi
