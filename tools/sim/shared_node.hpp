#pragma once

#include <string>

#include "node.hpp"

namespace sim {

constexpr const char* kNodeVariable = "WATTLAP_SIM_NODE";

std::int64_t monotonic_ns();
void sleep_sec(double seconds);

/// The node, in a file that every process of the simulation maps. Nothing runs it: whoever looks
/// first brings it up to the present.
class SharedNode {
 public:
  static void create(const std::string& folder, const Node& node);

  /// The node that this process was started under. Throws if there is none.
  SharedNode();
  explicit SharedNode(const std::string& folder);
  SharedNode(const SharedNode&) = delete;
  SharedNode& operator=(const SharedNode&) = delete;
  ~SharedNode();

  /// Calls `use` with the node as it is now, locked.
  template <typename Use>
  auto with(Use use) {
    const Lock lock(*this);
    return use(*node_);
  }

  /// Returns once a tick has passed, and the sysfs files show it.
  void wait_until_shown();

  Node snapshot() {
    return with([](const Node& node) { return node; });
  }

 private:
  class Lock {
   public:
    explicit Lock(SharedNode& shared);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    int fd_;
  };

  int fd_ = -1;
  Node* node_ = nullptr;
};

}  // namespace sim
