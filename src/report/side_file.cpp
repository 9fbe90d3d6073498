#include "report/side_file.hpp"

#include "base/file.hpp"
#include "base/output_file.hpp"
#include "report/warnings.hpp"

namespace wattlap {
namespace {

void for_each_file_name(auto& report, const auto& visit) {
  if (report.samples_file) visit(*report.samples_file);
  if (report.activity && report.activity->timeline_file) visit(*report.activity->timeline_file);
  if (report.cpu && report.cpu->estimate && report.cpu->estimate->timeline_file)
    visit(*report.cpu->estimate->timeline_file);
}

}  // namespace

std::optional<std::string> write_side_file(const std::string& report_path, std::string_view part,
                                           std::string_view content, Report& report) {
  constexpr std::string_view kEnding = ".json";
  std::string stem = report_path.substr(report_path.rfind('/') + 1);
  if (stem.ends_with(kEnding)) stem.resize(stem.size() - kEnding.size());
  std::string name = fmt::format("{}.{}.csv", stem, part);
  const std::string path = path_beside(report_path, name);
  const auto written =
      report.samples_file && same_file(path, path_beside(report_path, *report.samples_file))
          ? fail("'{}' is the samples file", path)
          : OutputFile::prepare(path).and_then([&](const OutputFile& file) { return file.write(content); });
  if (written) return name;
  add_warning(report, Warn::timeline_failed, {},
              fmt::format("{} has no timeline: {}", part, written.error().message));
  return std::nullopt;
}

std::vector<std::string> files_of(const Report& report, const std::string& report_path) {
  std::vector<std::string> paths{report_path};
  for_each_file_name(report,
                     [&](const std::string& name) { paths.push_back(path_beside(report_path, name)); });
  return paths;
}

void move_report(Report& report, const std::string& from, const std::string& to) {
  for_each_file_name(report,
                     [&](std::string& name) { name = path_relative_to_file(path_beside(from, name), to); });
}

}  // namespace wattlap
