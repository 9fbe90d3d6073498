// What the simulated NVML's calls share.
#pragma once

#include <cmath>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "faults.hpp"
#include "shared_node.hpp"

namespace sim {

enum NvmlCode {
  kOk = 0,
  kInvalidArgument = 2,
  kUnsupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kTooSmall = 7,
  kNoDriver = 9,
  kTimedOut = 10,
  kCorruptedInforom = 14,
  kLost = 15,
  kUnknown = 999
};

/// A handle is a card's number, plus 1, plus 100 for each step along its MIG instances.
using NvmlHandle = std::uintptr_t;
constexpr NvmlHandle kInstanceStep = 100;

struct EventSet {
  std::map<int, std::uint64_t> xids_told;  ///< For each card that is registered.
};

struct Library {
  std::mutex mutex;
  std::unique_ptr<SharedNode> shared;
  std::list<EventSet> event_sets;
};

/// Never destroyed, since a caller's thread may still be in here as its process exits.
inline Library& library() {
  static auto* instance = new Library;
  return *instance;
}

inline SharedNode& shared_node() {
  const std::lock_guard lock(library().mutex);
  return *library().shared;
}

inline Node node_now() {
  return shared_node().snapshot();
}

inline int card_of(NvmlHandle handle) {
  return static_cast<int>(handle % kInstanceStep) - 1;
}

template <typename Value>
void put(void* base, std::size_t offset, Value value) {
  std::memcpy(static_cast<char*>(base) + offset, &value, sizeof value);
}

template <typename Value>
Value take(const void* base, std::size_t offset) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the value may be a handle, and then that is what is copied
  std::memcpy(&value, static_cast<const char*>(base) + offset, sizeof value);
  return value;
}

/// Calls `read` unless a fault stands in its way.
template <typename Read>
int with_card(NvmlHandle handle, Read read) {
  const Node node = node_now();
  if (card_has(node, card_of(handle), FaultKind::lost)) return kLost;
  if (card_has(node, card_of(handle), FaultKind::unread)) return kUnsupported;
  return read(node, node.card(card_of(handle)));
}

template <typename Value, typename Get>
int give(NvmlHandle handle, Value* target, Get get) {
  return with_card(handle, [&](const Node& node, const Card& card) {
    *target = static_cast<Value>(std::llround(get(node, card)));
    return kOk;
  });
}

}  // namespace sim
