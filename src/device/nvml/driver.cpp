#include "device/nvml/driver.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include "device/nvml/gpu.hpp"

namespace wattlap::nvml {
namespace {

using namespace std::chrono_literals;

/// Counters are reported to move in steps of about this on A100 and H100.
constexpr Duration kCoarseStep = 100ms;
constexpr Duration kFineStep = 3ms;
constexpr unsigned kMostGpus = 1024;
constexpr std::size_t kMostXidsKept = 100;
constexpr int kMostEventsAtOnce = 1000;

struct Xids {
  std::vector<int> latest;
  std::uint64_t total = 0;
};

class NvmlDriver final : public Driver {
 public:
  NvmlDriver(std::string path, std::map<int, double> sclk_locks_mhz)
      : path_(std::move(path)), sclk_locks_mhz_(std::move(sclk_locks_mhz)) {}

  Result<Inventory> discover() override {
    auto api = Api::open(path_);
    if (!api) return failure_of(api);
    api_ = *api;
    const unsigned count = std::min(api_.count.get<unsigned>().value_or(0), kMostGpus);
    Inventory inventory{.listed = true};
    for (unsigned index = 0; index < count; ++index) {
      Handle handle = nullptr;
      const Code code = api_.handle(index, &handle);
      const auto number = static_cast<int>(index);
      // The count includes cards that this process may not use. One that is lost stays in scope, unread.
      if (code != kSuccess && code != kNoPermission)
        inventory.cards.push_back({.partitions = {{.number = number}}});
      if (code != kSuccess) continue;
      Gpu& gpu = gpus_.emplace_back(api_, number, handle);
      if (sclk_locks_mhz_.contains(number)) gpu.note_lock(sclk_locks_mhz_.at(number));
      inventory.cards.push_back(gpu.card());
      if (gpu.power_lags())
        inventory.notices.push_back({Warn::power_lags, number,
                                     "its power samples are means of the last second, so they lag the load"});
    }
    if (gpus_.empty()) return fail("NVML shows {} cards, and this process may use none", count);
    order_by_address(inventory.cards);
    slowdown_fields_ = hardware_slowdown_fields(api_.driver_version.text().value_or(""));
    step_ = counters_move_finely() ? kFineStep : kCoarseStep;
    listen_for_xids();
    return inventory;
  }

  void narrow_to(const std::vector<Card>& cards) override {
    gpus_.remove_if([&](const Gpu& gpu) { return !has_partition(cards, gpu.number()); });
  }

  void sample(Sample& sample, bool refresh, bool with_counters) override {
    const bool after_edge = edge_passed_.exchange(false);
    if (after_edge) edge_seen_ = sample.span.began;
    if (with_counters || refresh || sample.span.began >= counters_due_) add_counters(sample);
    for (Gpu& gpu : gpus_) {
      if (after_edge) gpu.restart_activity();
      if (const auto read = gpu.sample(sample.cards.emplace_back(), sample.span.began, refresh); !read) {
        sample.cards.pop_back();
        sample.failures.push_back({gpu.number(), read.error().message});
      }
    }
  }

  void read_counters(EdgeRead& edge) override {
    edge_passed_ = true;
    edge.span.began = Clock::now() - step_;
    for (const Gpu& gpu : gpus_) {
      const auto counters = counters_of(gpu);
      if (counters) {
        edge.counters[gpu.number()] = *counters;
        edge.counters[gpu.number()].power_w = gpu.read_instant_power_w();
      } else {
        edge.fail_card(gpu.number(), counters.error().message);
      }
    }
    edge.span.ended = Clock::now();
  }

  std::map<int, SlowReadings> read_slowly() override {
    std::map<int, SlowReadings> readings;
    for (const Gpu& gpu : gpus_) readings[gpu.number()] = gpu.read_slowly();
    return readings;
  }

  Status read_status(bool with_errors) override {
    collect_xids();
    Status status;
    for (const Gpu& gpu : gpus_) {
      if (auto processes = gpu.read_processes()) status.processes[gpu.number()] = std::move(*processes);
      if (!with_errors) continue;
      ErrorCounts& counts = status.errors[gpu.number()] = gpu.read_errors();
      if (const auto seen = xids_.find(gpu.handle()); seen != xids_.end()) {
        counts.xids = seen->second.latest;
        counts.xids_total = seen->second.total;
      }
    }
    return status;
  }

 private:
  /// Unasked, they show stalls. A driver may take milliseconds over them, so they get a small share of the
  /// time, and a larger one while a window is young.
  void add_counters(Sample& sample) {
    constexpr Duration kYoung = 5s;
    const Instant began = Clock::now();
    for (const Gpu& gpu : gpus_) {
      if (const auto counters = counters_of(gpu))
        sample.counters.emplace_back(gpu.number(), *counters).second.age = step_;
    }
    // The least, since a read in which we lost the core says nothing of the driver.
    least_cost_ = std::min(least_cost_, Clock::now() - began);
    counters_due_ = began + (began - edge_seen_ < kYoung ? 10 : 100) * least_cost_;
  }

  Result<Counters> counters_of(const Gpu& gpu) const {
    auto counters = gpu.read_counters(slowdown_fields_);
    if (counters)
      counters->step_ticks = static_cast<std::uint64_t>(std::chrono::nanoseconds(kCoarseStep).count());
    return counters;
  }

  static void order_by_address(std::vector<Card>& cards) {
    if (!std::all_of(cards.begin(), cards.end(), [](const Card& card) { return card.carrier().address; }))
      return;
    for (Card& card : cards) {
      card.partitions[0].runtime_order =
          static_cast<int>(std::count_if(cards.begin(), cards.end(), [&](const Card& other) {
            return other.carrier().address < card.carrier().address;
          }));
    }
  }

  /// How stale a counter can be decides how far a window's edges can be trusted, so it is tried out.
  bool counters_move_finely() const {
    auto last = gpus_.front().read_energy_uj();
    for (int trial = 0; trial < 3 && last; ++trial) {
      std::this_thread::sleep_for(kFineStep);
      const auto now = gpus_.front().read_energy_uj();
      if (std::exchange(last, now) == now) return false;
    }
    return last.has_value();
  }

  void listen_for_xids() {
    events_ = api_.create_event_set.get<EventSet>().value_or(nullptr);
    for (const Gpu& gpu : gpus_) {
      if (events_ != nullptr && api_.register_events(gpu.handle(), kXidEvents, events_) == kSuccess)
        xids_[gpu.handle()] = {};
    }
  }

  void collect_xids() {
    EventData event{};
    for (int taken = 0;
         !xids_.empty() && taken < kMostEventsAtOnce && api_.wait_for_event(events_, &event, 0U) == kSuccess;
         ++taken) {
      const auto seen = xids_.find(event.device);
      if (seen == xids_.end() || event.type != kXidEvents) continue;
      std::vector<int>& latest = seen->second.latest;
      if (latest.size() == kMostXidsKept) latest.erase(latest.begin());
      latest.push_back(static_cast<int>(event.data));
      ++seen->second.total;
    }
  }

  std::string path_;
  std::map<int, double> sclk_locks_mhz_;
  Api api_;
  std::list<Gpu> gpus_;
  std::optional<std::pair<unsigned, unsigned>> slowdown_fields_;
  Duration step_{};
  Instant counters_due_;
  Instant edge_seen_;
  Duration least_cost_ = Duration::max();
  std::atomic<bool> edge_passed_ = false;
  EventSet events_ = nullptr;
  std::map<Handle, Xids> xids_;
};

}  // namespace

std::shared_ptr<Driver> make_driver(std::string library_path, std::map<int, double> sclk_locks_mhz) {
  return std::make_shared<NvmlDriver>(std::move(library_path), std::move(sclk_locks_mhz));
}

}  // namespace wattlap::nvml
