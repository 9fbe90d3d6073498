#include "analysis/sample_rows.hpp"

#include <tuple>

#include "base/number_table.hpp"
#include "base/text.hpp"

namespace wattlap {

Result<void> read_sample_rows(const std::string& path, const std::function<void(const SampleRow&)>& take) {
  const auto take_row = [&](const NumberRow& row) -> Result<void> {
    const auto [time_sec, gpu] = std::tie(row.numbers[0], row.numbers[1]);
    const auto phase = parse_phase(to_lower(row.text));
    if (!phase) return fail("{}", shortened(phase.error().message, 120));
    if (!(time_sec >= 0.0) || !(gpu >= 0.0)) return fail("it lacks a time or a card");
    take({*time_sec, *phase, static_cast<int>(*gpu), row.numbers[2], row.numbers[3]});
    return {};
  };
  return read_number_table(path, {"time_sec", "gpu", "power_w", "sclk_mhz"}, "phase", take_row);
}

bool samples_match(const Report& report, int gpu, std::int64_t measured_samples) {
  const auto card = report.per_gpu.find(gpu);
  // A checkpoint is older than the file beside it.
  return card != report.per_gpu.end() &&
         (report.aborted || card->second.samples.value_or(measured_samples) == measured_samples);
}

}  // namespace wattlap
