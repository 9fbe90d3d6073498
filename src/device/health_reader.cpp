#include "device/health_reader.hpp"

#include "device/amdgpu/health.hpp"
#include "device/amdsmi/health.hpp"
#include "device/lane.hpp"
#include "device/nvml/health.hpp"

namespace wattlap {
namespace {

/// Bounds a reader that may block in the driver.
class GuardedReader final : public HealthReader {
 public:
  GuardedReader(std::shared_ptr<HealthReader> reader, Duration timeout)
      : reader_(std::move(reader)), lane_(timeout) {}

  std::map<int, HealthReadings> read(const std::vector<Card>& cards, const PollFlag& cancel) override {
    const auto readings = std::make_shared<std::map<int, HealthReadings>>();
    const auto ran = lane_.run(
        [reader = reader_, cards, readings] { *readings = reader->read(cards, PollFlag()); }, cancel);
    return ran ? std::move(*readings) : std::map<int, HealthReadings>();
  }

 private:
  std::shared_ptr<HealthReader> reader_;
  Lane lane_;
};

}  // namespace

std::unique_ptr<HealthReader> make_health_reader(std::string_view name, const SourceOptions& options) {
  if (name == "amd-smi") return amdsmi::make_health_reader(options);
  return std::make_unique<GuardedReader>(name == "nvml" ? nvml::make_health_reader(options.nvml_library)
                                                        : amdgpu::make_health_reader(options.sysfs_root),
                                         options.query_timeout);
}

}  // namespace wattlap
