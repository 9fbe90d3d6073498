#include "diag/stress_command.hpp"

#include "base/text.hpp"
#include "device/vendor.hpp"

namespace wattlap::diag {
namespace {

std::optional<std::string> runtime_name(const Partition& device, const Inventory& inventory) {
  int namesakes = 0;
  int earlier = 0;
  bool ordered = inventory.vendor->order_variable.empty();
  for (const Card& card : inventory.cards) {
    for (const Partition& other : card.partitions) {
      namesakes += other.runtime_uuid == device.runtime_uuid ? 1 : 0;
      earlier += other.runtime_order < device.runtime_order ? 1 : 0;
      ordered = ordered && other.runtime_order;
    }
  }
  // A UUID holds in any order, but a card's partitions may share one.
  if (device.runtime_uuid && namesakes == 1) return device.runtime_uuid;
  return ordered ? std::optional(std::to_string(earlier)) : std::nullopt;
}

}  // namespace

std::optional<std::string> mask_entry(const Card& card, const Inventory& inventory) {
  std::vector<std::string> names;
  names.reserve(card.partitions.size());
  for (const Partition& partition : card.partitions) {
    const auto name = runtime_name(partition, inventory);
    if (!name) return std::nullopt;
    names.push_back(*name);
  }
  return join(names, ",");
}

Outcome run_stress_command(const Bench& bench, const std::vector<std::string>& entries) {
  const Options& options = bench.options;
  std::vector<std::string> words = without_masks();
  words.insert(words.begin(), "command");
  words.insert(words.end(),
               {fmt::format("set={}={}", bench.inventory.vendor->device_mask, join(entries, ",")),
                fmt::format("set=WATTLAP_DIAG_SECONDS={}", to_seconds(options.duration)), "--"});
  words.insert(words.end(), options.stress_command.begin(), options.stress_command.end());
  const LoadAnswer answer = call_load(words, options.duration + options.load_timeout, bench.cancel);
  Outcome outcome = answer.outcome;
  if (outcome.grade != Grade::pass) return outcome;
  const double code = outcome.figures.at("exit_code");
  outcome.message = fmt::format("'{}' exited with status {:.0f}", options.stress_command.front(), code);
  if (code == 0) return outcome;
  outcome.grade = Grade::fail;
  if (entries.size() > 1) outcome.message += fmt::format(", for all {} cards together", entries.size());
  if (!answer.printed.empty()) outcome.message += ": " + answer.printed;
  return outcome;
}

}  // namespace wattlap::diag
