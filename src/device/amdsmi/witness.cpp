#include "device/amdsmi/witness.hpp"

#include <future>
#include <list>
#include <mutex>

#include "device/amdgpu/discovery.hpp"
#include "device/amdgpu/table_file.hpp"
#include "device/amdsmi/program.hpp"
#include "device/amdsmi/table_check.hpp"
#include "device/direct_source.hpp"

namespace wattlap::amdsmi {
namespace {

using namespace std::chrono_literals;

/// The command is starting then, and should have the cores.
constexpr Duration kFirstPause = 30ms;
constexpr Duration kShortestPause = 2s;
constexpr Duration kLongestPause = 60s;
/// It is also the longest that the driver keeps a table.
constexpr Duration kTimeBetweenTableReads = 20ms;
constexpr Duration kTimeToStop = 200ms;

}  // namespace

/// All that the thread uses, since one that is stuck in the driver outlives the witness.
struct Witness::Shared {
  struct Watched {
    explicit Watched(amdgpu::PciDevice found) : device(std::move(found)), table(device.files.folder()) {}

    amdgpu::PciDevice device;
    amdgpu::TableFile table;
    TableCheck check;
    bool differed = false;
  };

  Program program;
  std::function<void(const PollFlag&)> on_disagreement;
  /// One flag that amd-smi does not know fails the whole call, so these are tried in turn.
  std::list<std::vector<std::string>> counter_flags{
      {"--throttle", "--energy"}, {"--violation", "--energy"}, {"--energy"}, {}};
  std::list<Watched> devices;
  PollFlag cancel;
  PollFlag has_result;
  PollFlag done;
  std::mutex mutex;
  std::mutex calling_back;
  WitnessResult witnessed{.source = "amd-smi"};

  Shared(const SourceOptions& options, std::function<void(const PollFlag&)> callback)
      : program(options.amd_smi, options.query_timeout), on_disagreement(std::move(callback)) {}

  static void read_tables(const std::vector<Watched*>& asked) {
    for (Watched* each : asked) {
      if (each->table.read().value_or(false)) {
        each->check.add(each->table);
      } else {
        each->check.spoil();
      }
    }
  }

  bool pause(Duration length) const { return !wait_readable(cancel.fd(), Clock::now() + length); }

  /// Each card's throttle counters cost 0.1 s, so the first call asks one card, to be in time for a short
  /// round.
  std::vector<Watched*> to_ask() {
    const WitnessResult so_far = snapshot();
    std::vector<Watched*> asked;
    for (Watched& each : devices) {
      if ((each.differed || !so_far.difference) && !each.device.files.suspended()) asked.push_back(&each);
      if (so_far.readings == 0 && !asked.empty()) break;
    }
    return asked;
  }

  WitnessResult snapshot() {
    const std::lock_guard lock(mutex);
    return witnessed;
  }

  Call<MetricEntry> call_about(const std::vector<Watched*>& asked) {
    std::vector<std::string> flags{"-g"};
    for (Watched* each : asked) {
      flags.push_back(each->device.files.identity().partition.address.value_or(PciAddress{}).text());
      each->check = {};
    }
    flags.insert(flags.end(), {"--power", "--clock"});
    flags.insert(flags.end(), counter_flags.front().begin(), counter_flags.front().end());
    read_tables(asked);
    auto call = std::async(std::launch::async, [&] { return program.metric(flags, cancel); });
    while (call.wait_for(kTimeBetweenTableReads) != std::future_status::ready) read_tables(asked);
    // Two more, so that even a quick call has a stretch beside it in which no burst need lie.
    for (int read = 0; read < 2; ++read) {
      pause(kTimeBetweenTableReads);
      read_tables(asked);
    }
    return call.get();
  }

  /// False if the call showed nothing that could be compared.
  bool take_reading() {
    const std::vector<Watched*> asked = to_ask();
    if (asked.empty()) return false;
    Call<MetricEntry> call = call_about(asked);
    while (call.failed_with(CallError::Kind::flag_refused) && counter_flags.size() > 1) {
      counter_flags.pop_front();
      call = call_about(asked);
    }
    // Both are in the order of the PCI addresses.
    if (!call.output || call.output->entries.size() != asked.size()) return false;
    bool compared = false;
    std::optional<std::string> difference;
    for (std::size_t index = 0; index < asked.size(); ++index) {
      const TableCheck::Verdict verdict = asked[index]->check.against(call.output->entries[index]);
      compared = compared || verdict.compared;
      if (verdict.compared) asked[index]->differed = verdict.difference.has_value();
      if (verdict.difference && !difference)
        difference = fmt::format("on card {}, {}", asked[index]->device.number, *verdict.difference);
    }
    if (!compared) return false;
    const std::lock_guard lock(mutex);
    ++witnessed.readings;
    witnessed.difference = difference;
    return true;
  }

  void run(const std::string& sysfs_root, const std::vector<Card>& cards) {
    if (!pause(kFirstPause)) return;
    for (auto& device : amdgpu::discover_devices(sysfs_root).value_or(amdgpu::Discovered{}).devices) {
      if (has_partition(cards, device.number)) devices.emplace_back(std::move(device));
    }
    for (Duration next = kShortestPause;;) {
      const WitnessResult before = snapshot();
      const bool read = take_reading();
      const bool differs = snapshot().difference.has_value();
      if (read && differs && before.difference) break;
      if (!differs || !read) has_result.raise();
      // A burst can fall between two of our reads, so a difference has to show twice.
      const bool at_once = read && (differs || (before.readings == 0 && devices.size() > 1));
      if (!pause(at_once ? 0s : std::exchange(next, std::min(2 * next, kLongestPause)))) return;
    }
    const std::lock_guard lock(calling_back);
    if (on_disagreement) on_disagreement(cancel);
    has_result.raise();
  }
};

Witness::Witness(const SourceOptions& options, std::vector<Card> cards,
                 std::function<void(const PollFlag&)> on_disagreement)
    : shared_(std::make_shared<Shared>(options, std::move(on_disagreement))),
      thread_([shared = shared_, root = options.sysfs_root, cards = std::move(cards)] {
        shared->run(root, cards);
        shared->done.raise();
      }) {}

Witness::~Witness() {
  shared_->cancel.raise();
  {
    const std::lock_guard lock(shared_->calling_back);
    shared_->on_disagreement = nullptr;
  }
  wait_readable(shared_->done.fd(), Clock::now() + kTimeToStop) ? thread_.join() : thread_.detach();
}

WitnessResult Witness::witness_result() const {
  return shared_->snapshot();
}

const PollFlag& Witness::has_result() const {
  return shared_->has_result;
}

}  // namespace wattlap::amdsmi
