#include "cpu/profile.hpp"

#include <algorithm>
#include <tuple>

#include "base/number_table.hpp"
#include "base/text.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kProfileSlices = 1024;
constexpr std::size_t kMostLinesKept = 128;
constexpr std::size_t kMostLinesWritten = 16;
constexpr std::string_view kProcessLead = "process ";
constexpr std::string_view kPartLead = "part ";

template <typename Line>
void merge_line(const Line& from, Line& to) {
  to.joules.resize(kProfileSlices);
  to.total_j += from.total_j;
  for (std::size_t slice = 0; slice < from.joules.size(); ++slice) to.joules[slice] += from.joules[slice];
}

/// Folds the smallest into pid 0, until `most` others are left.
template <typename Line>
void keep_largest(std::map<pid_t, Line>& lines, std::size_t most) {
  while (lines.size() > most + lines.count(0)) {
    const auto smallest =
        std::min_element(lines.upper_bound(0), lines.end(),
                         [](const auto& a, const auto& b) { return a.second.total_j < b.second.total_j; });
    merge_line(smallest->second, lines[0]);
    lines.erase(smallest);
  }
}

}  // namespace

void CpuProfileBuilder::spread(Line& line, double joules, double from_sec, double to_sec) const {
  if (joules == 0) return;
  line.joules.resize(kProfileSlices);
  line.total_j += joules;
  for (auto slice = static_cast<std::size_t>(from_sec / slice_sec_);
       slice < kProfileSlices && static_cast<double>(slice) * slice_sec_ < to_sec; ++slice) {
    const double opens_sec = static_cast<double>(slice) * slice_sec_;
    line.joules[slice] += joules *
                          (std::min(to_sec, opens_sec + slice_sec_) - std::max(from_sec, opens_sec)) /
                          (to_sec - from_sec);
  }
}

void CpuProfileBuilder::widen() {
  slice_sec_ *= 2;
  const auto halve = [](Line& line) {
    for (std::size_t slice = 1; slice < line.joules.size(); ++slice)
      line.joules[slice / 2] += std::exchange(line.joules[slice], 0);
  };
  for (auto& [pid, line] : processes_) halve(line);
  std::for_each(parts_.begin(), parts_.end(), halve);
}

void CpuProfileBuilder::add(const CpuReading& reading) {
  const double from_sec = std::max(to_seconds(reading.from - start_), 0.0);
  const double to_sec = to_seconds(reading.to - start_);
  if (!reading.processes || to_sec <= from_sec) return;
  end_sec_ = to_sec;
  while (end_sec_ >= slice_sec_ * kProfileSlices) widen();
  for (const ProcessEnergy& process : *reading.processes) {
    Line& line = processes_[process.pid];
    line.name = process.name;
    spread(line, total_of(process.parts_j), from_sec, to_sec);
    for (std::size_t part = 0; part < parts_.size(); ++part)
      spread(parts_.at(part), process.parts_j.at(part), from_sec, to_sec);
  }
  keep_largest(processes_, kMostLinesKept);
}

std::string CpuProfileBuilder::to_csv(Instant zero) const {
  std::string text = "start_sec,stop_sec,estimated_power_w,series\n";
  const double offset_sec = to_seconds(start_ - zero);
  const auto write_line = [&](const Line& line, const std::string& series) {
    const std::string cell = escape_csv(series);
    for (std::size_t slice = 0; slice < line.joules.size(); ++slice) {
      const double from_sec = static_cast<double>(slice) * slice_sec_;
      const double to_sec = std::min(from_sec + slice_sec_, end_sec_);
      if (to_sec - from_sec < 1e-4) break;
      text += fmt::format("{:.4f},{:.4f},{:.3f},{}\n", std::max(offset_sec + from_sec, 0.0),
                          std::max(offset_sec + to_sec, 0.0), line.joules[slice] / (to_sec - from_sec), cell);
    }
  };
  std::map<pid_t, Line> largest = processes_;
  keep_largest(largest, kMostLinesWritten);
  std::multimap<double, pid_t, std::greater<>> by_size;
  for (const auto& [pid, line] : largest) by_size.emplace(line.total_j, pid);
  for (const auto& [joules, pid] : by_size) {
    const Line& line = largest.at(pid);
    write_line(line,
               std::string(kProcessLead) + (pid == 0 ? "others" : fmt::format("{} {}", pid, line.name)));
  }
  for (std::size_t part = 0; part < parts_.size(); ++part)
    write_line(parts_.at(part), fmt::format("{}{}", kPartLead, kCpuParts.at(part)));
  return text;
}

Result<CpuProfile> read_cpu_profile(const std::string& path) {
  CpuProfile profile;
  std::size_t count = 0;
  const auto keep = [&](const NumberRow& row) -> Result<void> {
    const auto [start, stop, watts] = std::tie(row.numbers[0], row.numbers[1], row.numbers[2]);
    if (!(start >= 0.0) || !(stop >= start) || !watts) return fail("it is not a step of a profile");
    if (++count > 2 * kMostLinesWritten * kProfileSlices)
      return fail("there are more rows than a profile has");
    const bool is_part = row.text.starts_with(kPartLead);
    if (!is_part && !row.text.starts_with(kProcessLead)) return {};
    CpuProfile::Series& series = is_part ? profile.parts : profile.processes;
    const std::string name = valid_utf8(row.text.substr((is_part ? kPartLead : kProcessLead).size()));
    if (series.empty() || series.back().first != name) series.push_back({name, {}});
    series.back().second.push_back({*start, *stop, *watts});
    return {};
  };
  return read_number_table(path, {"start_sec", "stop_sec", "estimated_power_w"}, "series", keep).map([&] {
    return std::move(profile);
  });
}

}  // namespace wattlap
