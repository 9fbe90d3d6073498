#include "launch/round_files.hpp"

#include "base/file.hpp"
#include "launch/provenance.hpp"

namespace wattlap {
namespace {

bool is_taken(const Result<void>& claimed) {
  return !claimed && claimed.error().cause == std::errc::device_or_resource_busy;
}

Result<void> claim(const std::string& path, const char* option, RoundFiles& files) {
  auto taken = OutputClaim::take(path);
  if (!taken) return fail(taken.error().cause, "{}; give this one another {}", taken.error().message, option);
  files.claims.push_back(std::move(*taken));
  return {};
}

Result<void> open_report(const std::string& path, RoundFiles& files) {
  return OutputFile::prepare(path).and_then([&](OutputFile file) {
    files.report = std::move(file);
    return files.report.replaceable() ? claim(path, "--output", files) : Result<void>();
  });
}

/// "gpu_power.2.json" and so on. Nobody asked for such a name, so a file that has it is never replaced.
Result<void> open_numbered_report(RoundFiles& files) {
  for (int number = 2;; ++number) {
    const std::string path = fmt::format("gpu_power.{}.json", number);
    if (identity_of(path)) continue;
    Result<void> opened = open_report(path, files);
    if (is_taken(opened)) continue;
    // A whole round may have come and gone since the first look.
    if (!opened || !identity_of(path)) return opened;
    files.claims.pop_back();
  }
}

Result<void> open_samples(const std::string& path, RoundFiles& files) {
  if (same_file(path, files.report.path())) return fail("--samples and --output both name '{}'", path);
  return SamplesFile::prepare(path).and_then([&](std::unique_ptr<SamplesFile> samples) {
    files.samples = std::move(samples);
    if (!files.samples->is_file()) return Result<void>();
    files.samples_name =
        path_relative_to_file(path, files.report.replaceable() ? files.report.path() : "report");
    return claim(path, "--samples", files);
  });
}

}  // namespace

Result<RoundFiles> RoundFiles::open(const OutputOptions& options) {
  RoundFiles files;
  Result<void> opened = open_report(expand_path(options.report_name()), files);
  if (is_taken(opened) && !options.report) opened = open_numbered_report(files);
  if (opened && options.samples) opened = open_samples(expand_path(*options.samples), files);
  if (!opened) return failure_of(opened);
  return files;
}

}  // namespace wattlap
