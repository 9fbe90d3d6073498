#include "device/health_reader.hpp"

#include "base/timeout_worker.hpp"

namespace wattlap {
namespace {

class GuardedReader final : public HealthReader {
 public:
  GuardedReader(std::shared_ptr<HealthReader> reader, Duration timeout)
      : reader_(std::move(reader)), worker_(timeout) {}

  std::map<int, HealthReadings> read(const std::vector<Card>& cards, const PollFlag& cancel) override {
    const auto readings = std::make_shared<std::map<int, HealthReadings>>();
    const auto ran = worker_.run(
        [reader = reader_, cards, readings] { *readings = reader->read(cards, PollFlag()); }, cancel);
    return ran ? std::move(*readings) : std::map<int, HealthReadings>();
  }

 private:
  std::shared_ptr<HealthReader> reader_;
  TimeoutWorker worker_;
};

}  // namespace

std::unique_ptr<HealthReader> with_timeout(std::shared_ptr<HealthReader> reader, Duration timeout) {
  return std::make_unique<GuardedReader>(std::move(reader), timeout);
}

}  // namespace wattlap
