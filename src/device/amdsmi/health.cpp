#include "device/amdsmi/health.hpp"

#include <algorithm>
#include <future>

#include "device/amdgpu/health.hpp"
#include "device/amdsmi/program.hpp"
#include "device/amdsmi/source.hpp"

namespace wattlap::amdsmi {
namespace {

using Entries = std::vector<HealthEntry>;

/// A second die's counts add to its card's. For the rest, the first to say stands.
void fold_health(const HealthReadings& from, HealthReadings& into) {
  const auto fill = [](auto& kept, const auto& more) {
    if (!kept) kept = more;
  };
  const auto add = [](auto& kept, const auto& more) {
    if (more) kept = kept.value_or(0) + *more;
  };
  const auto either = [](auto& kept, const auto& more) {
    if (more) kept = kept.value_or(false) || *more;
  };
  fill(into.pcie.lanes, from.pcie.lanes);
  fill(into.pcie.gigatransfers, from.pcie.gigatransfers);
  fill(into.best_pcie.lanes, from.best_pcie.lanes);
  fill(into.best_pcie.gigatransfers, from.best_pcie.gigatransfers);
  fill(into.slowdown_hotspot_c, from.slowdown_hotspot_c);
  fill(into.slowdown_mem_c, from.slowdown_mem_c);
  add(into.retired_pages, from.retired_pages);
  add(into.links_up, from.links_up);
  add(into.links_down, from.links_down);
  into.links_unknown += from.links_unknown;
  add(into.link_soft_errors, from.link_soft_errors);
  add(into.link_hard_errors, from.link_hard_errors);
  either(into.retirement_pending, from.retirement_pending);
  either(into.retirement_failed, from.retirement_failed);
}

bool is_die_of(const Card& card, int device) {
  return std::any_of(card.partitions.begin(), card.partitions.end(), [&](const Partition& each) {
    const bool own_slot =
        each.address && card.carrier().address && !each.address->same_slot(*card.carrier().address);
    return each.number == device && (device == card.number() || own_slot);
  });
}

class AmdSmiHealth final : public HealthReader {
 public:
  explicit AmdSmiHealth(const SourceOptions& options) : program_(options.amd_smi, options.query_timeout) {}

  std::map<int, HealthReadings> read(const std::vector<Card>& cards, const PollFlag& cancel) override {
    const auto ask = [&](const char* command, std::vector<std::string> flags) {
      return std::async(std::launch::async, [this, &cancel, command, flags = std::move(flags)] {
        const auto call = program_.health(command, flags, cancel);
        return call.output ? call.output->entries : Entries();
      });
    };
    auto pages = ask("bad-pages", {});
    auto links = ask("xgmi", {"--link-status"});
    if (described_.empty()) described_ = ask("static", {"--asic", "--bus", "--limit"}).get();
    // A guest refuses --limit, and before ROCm 7.12 shows sound links as down.
    const bool may_be_guest = described_.empty();
    const bool with_pcie = std::none_of(described_.begin(), described_.end(),
                                        [](const HealthEntry& each) { return pcie_is_slow(each.device_id); });
    auto metrics = with_pcie ? ask("metric", {"--ecc-blocks", "--pcie"}) : ask("metric", {"--ecc-blocks"});

    std::map<int, HealthReadings> readings;
    for (const Entries& entries :
         {described_, metrics.get(), pages.get(), may_be_guest ? Entries() : links.get()}) {
      for (const HealthEntry& entry : entries) {
        const auto card = std::find_if(cards.begin(), cards.end(),
                                       [&](const Card& each) { return is_die_of(each, entry.gpu); });
        if (card == cards.end()) continue;
        fold_health(entry.health, readings[card->number()]);
        readings[card->number()].narrows_at_idle = !amdgpu::is_instinct(*card);
      }
    }
    return readings;
  }

 private:
  Program program_;
  Entries described_;  ///< It does not change.
};

}  // namespace

std::unique_ptr<HealthReader> make_health_reader(const SourceOptions& options) {
  return std::make_unique<AmdSmiHealth>(options);
}

}  // namespace wattlap::amdsmi
