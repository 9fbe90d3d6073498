#include "device/nvml/controls.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "device/nvml/library.hpp"

namespace wattlap::nvml {
namespace {

/// By NVML's numbers. The second is obsolete.
constexpr std::array<std::string_view, 4> kComputeModes{"default", "exclusive-thread", "prohibited",
                                                        "exclusive"};

template <typename List>
std::optional<Range> range_of_steps(List list) {
  std::array<unsigned, 1024> clocks{};
  unsigned count = clocks.size();
  if (list(&count, clocks.data()) != kSuccess || count == 0 || count > clocks.size()) return std::nullopt;
  std::vector<double> steps(clocks.begin(), clocks.begin() + count);
  std::sort(steps.begin(), steps.end());
  return Range{steps.front(), steps.back(), steps};
}

class NvmlControls final : public Controls {
 public:
  explicit NvmlControls(const Api& api) : api_(api) {}

  std::vector<Result<CardState>> read(const std::vector<CardRef>& cards, Topics topics) override {
    std::vector<Result<CardState>> states;
    states.reserve(cards.size());
    for (const CardRef& card : cards)
      states.push_back(handle_of(card).map([&](Handle device) { return read_card(device, topics); }));
    return states;
  }

  Result<std::string> write(const CardRef& card, Settings& now, const Settings& wanted) override {
    const auto device = handle_of(card);
    if (!device) return failure_of(device);
    Result<void> outcome;
    const auto change = [&](auto Settings::*member, std::string_view what, auto set) {
      if (!outcome || !(wanted.*member) || wanted.*member == now.*member) return;
      const Code code = set(*(wanted.*member));
      if (code == kSuccess) {
        now.*member = wanted.*member;
      } else if (code == kNoPermission) {
        outcome = fail(std::errc::permission_denied, "only root may set its {}", what);
      } else {
        outcome = fail("NVML refused to set its {}: {}", what, api_.describe(code));
      }
    };
    const auto locking = [&](const auto& lock, const auto& unlock) {
      return [&](const ClockLimits& to) {
        return to.most_mhz ? lock(*device, whole(to.least_mhz.value_or(0)), whole(*to.most_mhz))
                           : unlock(*device);
      };
    };
    change(&Settings::power_cap_w, "power cap",
           [&](double watts) { return api_.set_cap(*device, whole(watts * 1e3)); });
    change(&Settings::sclk, "clock", locking(api_.lock_clocks, api_.unlock_clocks));
    change(&Settings::mclk, "memory clock", locking(api_.lock_memory_clocks, api_.unlock_memory_clocks));
    change(&Settings::ecc, "ECC mode", [&](bool on) { return api_.set_ecc_mode(*device, on ? 1 : 0); });
    change(&Settings::compute_mode, "compute mode", [&](const std::string& mode) {
      return api_.set_compute_mode(
          *device, static_cast<int>(std::find(kComputeModes.begin(), kComputeModes.end(), mode) -
                                    kComputeModes.begin()));
    });
    return outcome.map([] { return std::string(); });
  }

 private:
  static unsigned whole(double value) { return static_cast<unsigned>(std::lround(value)); }

  Result<Handle> handle_of(const CardRef& card) {
    if (const auto known = handles_.find(card.key()); known != handles_.end()) return known->second;
    return api_.find(card).map([&](Handle device) { return handles_[card.key()] = device; });
  }

  CardState read_card(Handle device, Topics topics) const {
    CardState state{.locks_clocks = true, .hides_locks = api_.hides_locks};
    if (const auto cap = topics.power ? api_.cap.get<unsigned>(device) : std::nullopt; cap > 0U) {
      state.settings.power_cap_w = *cap / 1e3;
      unsigned least = 0;
      if (const auto most = api_.cap_range.get<unsigned>(device, &least))
        state.power_cap_w = {least / 1e3, *most / 1e3};
    }
    if (topics.clocks && topics.ranges) add_clocks(device, state);
    if (!topics.modes) return state;
    int until_reboot = 0;
    if (const auto pending = api_.ecc_mode.get<int>(device, &until_reboot)) {
      state.settings.ecc = *pending != 0;
      state.ecc_until_reboot = until_reboot != 0;
    }
    if (const auto mode = api_.compute_mode.get<int>(device); mode >= 0 && *mode < std::ssize(kComputeModes))
      state.settings.compute_mode = kComputeModes[static_cast<std::size_t>(*mode)];
    return state;
  }

  void add_clocks(Handle device, CardState& state) const {
    state.mclk_mhz = range_of_steps(
        [&](unsigned* count, unsigned* clocks) { return api_.memory_clocks(device, count, clocks); });
    if (!state.mclk_mhz) return;
    state.sclk_mhz = range_of_steps([&](unsigned* count, unsigned* clocks) {
      return api_.graphics_clocks(device, whole(*state.mclk_mhz->most), count, clocks);
    });
    state.settings.mclk.emplace();
    // Application clocks that someone has set explain a held clock, and we leave those alone.
    const auto application = api_.application_clock.get<unsigned>(device, kGraphicsClock);
    const auto factory = api_.default_clock.get<unsigned>(device, kGraphicsClock);
    if (!api_.clock_may_be_held(device) || (application && factory && application != factory))
      state.settings.sclk.emplace();
  }

  Api api_;
  std::map<std::string, Handle> handles_;
};

}  // namespace

Result<std::unique_ptr<Controls>> make_controls(const std::string& library_path) {
  const auto api = Api::open(library_path);
  if (!api) return failure_of(api);
  return std::make_unique<NvmlControls>(*api);
}

}  // namespace wattlap::nvml
