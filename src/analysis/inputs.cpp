#include "analysis/inputs.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "base/file.hpp"
#include "report/reader.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kMostReaders = 8;
constexpr std::size_t kReportsWorthAThread = 64;

}  // namespace

Result<std::vector<std::string>> find_reports(const std::vector<std::string>& inputs) {
  std::vector<std::string> paths;
  std::set<FileIdentity> seen;
  for (const std::string& input : inputs) {
    auto found = is_folder(input) ? find_files(input, "gpu_power", ".json") : std::vector{input};
    if (!found) return fail("{}: {}", input, found.error().message);
    if (found->empty()) return fail("{}: there is no gpu_power*.json in this folder", input);
    for (std::string& path : *found) {
      const auto identity = identity_of(path);
      if (!identity || seen.insert(*identity).second) paths.push_back(std::move(path));
    }
  }
  return paths;
}

Result<std::vector<RoundSummary>> read_summaries(const std::vector<std::string>& paths) {
  std::vector<RoundSummary> summaries(paths.size());
  std::vector<std::optional<Error>> errors(paths.size());
  std::atomic<std::size_t> next = 0;
  const auto read_the_rest = [&] {
    for (std::size_t index = 0; (index = next++) < paths.size();) {
      if (const auto report = read_report(paths[index])) {
        summaries[index] = summary_of(*report, paths[index]);
      } else {
        errors[index] = report.error();
        next = paths.size();
      }
    }
  };
  const std::size_t readers = std::min(
      {kMostReaders, std::size_t{std::thread::hardware_concurrency()}, paths.size() / kReportsWorthAThread});
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < readers) helpers.push_back(std::async(std::launch::async, read_the_rest));
  read_the_rest();
  for (auto& helper : helpers) helper.get();

  for (const auto& error : errors) {
    if (error) return tl::unexpected<Error>(*error);
  }
  return summaries;
}

}  // namespace wattlap
