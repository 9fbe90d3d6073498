#include "render/cpu_watch_view.hpp"

#include <algorithm>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"
#include "report/write_json.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kCoreCellWidth = 18;

std::string fine_watts(Figure value) {
  return value ? fmt::format("{:.1f} W", *value) : std::string(wording::kUnread);
}

std::vector<std::string> cpu_headlines(const CpuPower& power) {
  std::vector<std::string> lines{fmt::format("Measured: packages {}{}", fine_watts(power.package_w),
                                             power.dram_w ? ", DRAM " + fine_watts(power.dram_w) : "")};
  if (power.cores_w.empty()) return lines;
  lines.push_back(fmt::format("Estimated: {}, of which uncore {}", fine_watts(power.estimate_w),
                              fine_watts(power.uncore_w)));
  for (const auto& [part, watts] : power.parts_w) {
    if (power.parts_w.size() > 1)
      lines.back() += fmt::format(", {} {}", wording::spaced(part), fine_watts(watts));
  }
  return lines;
}

}  // namespace

CpuPower CpuPower::of(const CpuReading& reading, const CpuSensor& sensor) {
  const auto watts = [&](Figure joules) { return round_to(rounded_ratio(joules, reading.seconds()), 3); };
  const RaplEnergy& measured = reading.measured;
  CpuPower power{round_to(unix_time_sec(), 3),
                 watts(measured.still_packages == 0 ? measured.package_j : Figure()),
                 watts(measured.still_drams == 0 ? measured.dram_j : Figure()), watts(reading.estimate_j()),
                 watts(reading.uncore_j)};
  if (!sensor.cores()) return power;
  CpuParts parts_j{};
  for (std::size_t core = 0; core < sensor.cpus().size(); ++core) {
    Figure& core_w = power.cores_w[sensor.cpus()[core]];
    if (!reading.cores_j) continue;
    const CpuParts& own = (*reading.cores_j)[core];
    core_w = watts(total_of(own));
    std::transform(own.begin(), own.end(), parts_j.begin(), parts_j.begin(), std::plus<>());
  }
  for (const Predictor& predictor : sensor.model()->predictors) {
    const std::size_t part = part_of_predictor(predictor.name);
    if (reading.cores_j)
      power.parts_w[std::string(kCpuParts.at(part))] = round_to(parts_j.at(part) / reading.seconds(), 3);
  }
  return power;
}

std::vector<std::string> cpu_watch_screen(const CpuPower& power, std::size_t width) {
  std::vector<std::string> lines = cpu_headlines(power);
  const std::size_t across = std::max<std::size_t>(width / kCoreCellWidth, 1);
  std::size_t placed = 0;
  for (const auto& [cpu, watts] : power.cores_w) {
    if (placed++ % across == 0) lines.emplace_back();
    lines.back() += fmt::format("cpu{:<4}{:>8}   ", cpu, fine_watts(watts));
  }
  for (std::string& line : lines) line = shortened(trim(line), width);
  return lines;
}

std::string cpu_watch_line(const CpuPower& power) {
  std::vector<std::string> items = cpu_headlines(power);
  for (const auto& [cpu, watts] : power.cores_w)
    items.back() += fmt::format(", cpu{} {}", cpu, fine_watts(watts));
  return join(items, "; ") + '\n';
}

std::string cpu_watch_csv(const CpuPower& power, bool with_header) {
  std::string header = "time_unix";
  std::string row = fmt::format("{:.3f}", power.time_unix);
  const auto add = [&](std::string_view title, Figure watts) {
    header += fmt::format(",{}", title);
    row += watts ? fmt::format(",{}", *watts) : ",";
  };
  add("package_w", power.package_w);
  add("dram_w", power.dram_w);
  add("estimated_total_w", power.estimate_w);
  add("estimated_uncore_w", power.uncore_w);
  for (const auto& [cpu, watts] : power.cores_w) add(fmt::format("estimated_cpu{}_w", cpu), watts);
  return (with_header ? header + '\n' : "") + row + '\n';
}

std::string cpu_watch_json_line(const CpuPower& power) {
  JsonWriter json;
  {
    const auto object = json.one_line_object();
    json.key("time_unix").value(power.time_unix);
    json.key("package_w").value(power.package_w);
    json.key("dram_w").value(power.dram_w);
    if (power.cores_w.empty()) {
      json.key("estimate").null();
    } else {
      const auto estimate = json.key("estimate").object();
      json.key("total_w").value(power.estimate_w);
      json.key("uncore_w").value(power.uncore_w);
      write_json(json.key("cores_w"), power.cores_w);
      write_json(json.key("breakdown_w"), power.parts_w);
    }
  }
  const std::string indented = json.take();
  std::string line;
  for (const std::string_view piece : split(indented, '\n')) line += trim(piece);
  return line + '\n';
}

}  // namespace wattlap
