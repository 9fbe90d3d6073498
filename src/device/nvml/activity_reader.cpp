#include "device/nvml/activity_reader.hpp"

#include <cmath>
#include <deque>
#include <list>

#include "base/clock.hpp"
#include "device/nvml/library.hpp"

namespace wattlap::nvml {
namespace {

/// NVML compares only samples that are more than 100 ms apart.
constexpr Duration kGpmSpan = std::chrono::milliseconds(105);

/// SM activity over a window that slides, so that each step has a new figure.
class SlidingActivity {
 public:
  SlidingActivity(const Api& api, Handle device)
      : api_(api),
        device_(device),
        supported_(api.gpm_support.get<GpmSupport>(device).value_or(GpmSupport{}).supported != 0) {}
  SlidingActivity(const SlidingActivity&) = delete;
  SlidingActivity& operator=(const SlidingActivity&) = delete;

  ~SlidingActivity() {
    for (const Taken& each : taken_) spare_.push_back(each.sample);
    for (GpmSample sample : spare_) api_.gpm_free(sample);
  }

  Activity read(GpmQuery& query) {
    const auto rates = api_.utilization.get<Utilization>(device_);
    return {supported_ && take_sample() ? compare_ends(query) : std::nullopt,
            rates && rates->gpu <= 100 ? std::optional(rates->gpu / 100.0) : std::nullopt};
  }

 private:
  struct Taken {
    GpmSample sample;
    Instant at;
  };

  bool take_sample() {
    if (spare_.empty()) {
      const auto sample = api_.gpm_allocate.get<GpmSample>();
      if (!sample) return false;
      spare_.push_back(*sample);
    }
    if (api_.gpm_sample(device_, spare_.back()) != kSuccess) return false;
    taken_.push_back({spare_.back(), Clock::now()});
    spare_.pop_back();
    for (; taken_.size() > 2 && taken_.back().at - taken_[1].at >= kGpmSpan; taken_.pop_front())
      spare_.push_back(taken_.front().sample);
    return taken_.back().at - taken_.front().at >= kGpmSpan;
  }

  std::optional<double> compare_ends(GpmQuery& query) const {
    query.count = 1;
    query.first = taken_.front().sample;
    query.second = taken_.back().sample;
    const GpmMetric& metric = query.metrics[0] = {.id = kGpmSmActivity, .code = kNotSupported};
    if (api_.gpm_metrics(&query) != kSuccess || metric.code != kSuccess || !std::isfinite(metric.value))
      return std::nullopt;
    return metric.value / 100;
  }

  const Api& api_;
  Handle device_;
  bool supported_;
  std::deque<Taken> taken_;
  std::vector<GpmSample> spare_;
};

struct NvmlActivity final : ActivityReader {
  Api api;
  GpmQuery query{};
  std::list<SlidingActivity> meters;

  void read(std::span<Activity> cards) override {
    auto card = cards.begin();
    for (SlidingActivity& meter : meters) *card++ = meter.read(query);
  }
};

}  // namespace

Result<std::unique_ptr<ActivityReader>> make_activity_reader(const std::string& library_path,
                                                             const std::vector<CardRef>& cards) {
  const auto api = Api::open(library_path);
  if (!api) return failure_of(api);
  auto reader = std::make_unique<NvmlActivity>();
  reader->api = *api;
  for (const CardRef& card : cards) {
    const auto device = api->find(card);
    if (!device) return fail("card {}: {}", card.number, device.error().message);
    reader->meters.emplace_back(reader->api, *device);
  }
  return reader;
}

}  // namespace wattlap::nvml
