#include "faults.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string_view>

namespace sim {

namespace {

constexpr std::array<std::string_view, 26> kFaultNames{
    "hang",          "garbage",    "truncate",   "endless",       "fail",        "error",
    "banner",        "lost",       "unread",     "reset",         "stall",       "frozen-energy",
    "suspend",       "bad-table",  "new-table",  "moved-power",   "moved-clock", "moved-ticks",
    "moved-energy",  "refuse-set", "ignore-set", "disobey-clock", "no-rights",   "ecc",
    "uncorrectable", "replay"};
constexpr std::array<std::string_view, 6> kCallNames{"", "sample", "counters", "list", "static", "set"};

/// Removes, and returns, what follows `separator`.
std::string_view cut_tail(std::string_view& text, char separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {};
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

template <typename Enum, std::size_t Size>
Enum named(std::string_view name, const std::array<std::string_view, Size>& names) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    throw std::invalid_argument("'" + std::string(name) + "' has no place in a fault: " + kFaultHelp);
  return static_cast<Enum>(found - names.begin());
}

double number(std::string_view text, double most) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !(value >= 0 && value <= most)) {
    throw std::invalid_argument("'" + std::string(text) +
                                "' is out of place or of range in a fault: " + kFaultHelp);
  }
  return value;
}

template <typename Matches>
bool any_active(const Node& node, FaultKind kind, Matches matches) {
  return std::any_of(node.all_faults.begin(), node.all_faults.begin() + node.fault_count,
                     [&](const Fault& fault) {
                       return fault.kind == kind && fault.from_tick <= node.tick &&
                              node.tick < fault.until_tick && matches(fault);
                     });
}

}  // namespace

void add_fault(Node& node, const std::string& text, std::optional<double> refused_value) {
  if (text == "clear") {
    node.fault_count = 0;
    return;
  }
  if (node.fault_count == kMostFaults) throw std::invalid_argument("too many faults");
  std::string_view kind = text;
  std::string_view from = cut_tail(kind, '@');
  const std::string_view until = cut_tail(from, '-');
  const std::string_view target = cut_tail(kind, ':');
  const auto tick_at = [&](std::string_view seconds) {
    return node.tick + static_cast<std::uint64_t>(number(seconds, 1e9) / kTickSec);
  };

  Fault fault{.kind = named<FaultKind>(kind, kFaultNames),
              .from_tick = from.empty() ? node.tick : tick_at(from)};
  if (fault.kind == FaultKind::refuse_set) fault.value = refused_value;
  if (!until.empty()) fault.until_tick = tick_at(until);
  if (fault.kind == FaultKind::reset || fault.kind >= FaultKind::ecc) fault.until_tick = fault.from_tick + 1;
  if (fault.kind < FaultKind::lost) {
    fault.call = named<CallKind>(target, kCallNames);
  } else if (!target.empty()) {
    fault.card = static_cast<int>(number(target, node.card_count - 1));
  }
  node.all_faults.at(static_cast<std::size_t>(node.fault_count++)) = fault;
}

bool card_has(const Node& node, int card, FaultKind kind) {
  return any_active(node, kind, [&](const Fault& fault) { return fault.card < 0 || fault.card == card; });
}

bool card_refuses(const Node& node, int card, std::initializer_list<double> values) {
  return any_active(node, FaultKind::refuse_set, [&](const Fault& fault) {
    return (fault.card < 0 || fault.card == card) &&
           (!fault.value || std::find(values.begin(), values.end(), *fault.value) != values.end());
  });
}

bool call_has(const Node& node, CallKind call, FaultKind kind) {
  return any_active(node, kind,
                    [&](const Fault& fault) { return fault.call == CallKind::any || fault.call == call; });
}

}  // namespace sim
