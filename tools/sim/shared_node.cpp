#include "shared_node.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>

#include "model.hpp"

namespace sim {
namespace {

std::string inherited_folder() {
  const char* folder = std::getenv(kNodeVariable);
  if (!folder)
    throw std::runtime_error("there is no simulated node here; run this under 'wattlap-sim -- CMD'");
  return folder;
}

/// A load that was killed cannot take itself off its cards.
void drop_dead_loads(Node& node) {
  for (Card& card : node.cards()) {
    if (card.load_pid == 0 || kill(card.load_pid, 0) == 0 || errno != ESRCH) continue;
    card.load_pid = 0;
    card.intensity = card.vram_fraction = 0;
    card.measuring = false;
  }
}

}  // namespace

std::int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void sleep_sec(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void SharedNode::create(const std::string& folder, const Node& node) {
  std::ofstream file(folder + "/node", std::ios::binary);
  if (!file.write(reinterpret_cast<const char*>(&node), sizeof node).flush()) {
    throw std::runtime_error("cannot write in " + folder);
  }
}

SharedNode::SharedNode() : SharedNode(inherited_folder()) {}

SharedNode::SharedNode(const std::string& folder)
    : fd_(open((folder + "/node").c_str(), O_RDWR | O_CLOEXEC)) {
  void* mapped =
      fd_ < 0 ? MAP_FAILED : mmap(nullptr, sizeof(Node), PROT_READ | PROT_WRITE, MAP_SHARED, fd_, 0);
  if (mapped == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "the simulated node in " + folder);
  node_ = static_cast<Node*>(mapped);
}

SharedNode::~SharedNode() {
  munmap(node_, sizeof(Node));
  close(fd_);
}

void SharedNode::wait_until_shown() {
  // The bound is for a node whose host has been killed.
  constexpr std::uint64_t kMostTicks = 10'000;
  const std::uint64_t asked = snapshot().tick;
  for (;; sleep_sec(kTickSec)) {
    const Node node = snapshot();
    const std::uint64_t shown = node.has_sysfs ? std::min(node.tables_tick, node.text_files_tick) : node.tick;
    if (shown > asked || node.tick > asked + kMostTicks) return;
  }
}

SharedNode::Lock::Lock(SharedNode& shared) : fd_(shared.fd_) {
  TEMP_FAILURE_RETRY(flock(fd_, LOCK_EX));
  Node& node = *shared.node_;
  advance_to(node, static_cast<std::uint64_t>(static_cast<double>(monotonic_ns() - node.origin_ns) * 1e-9 /
                                              kTickSec));
  drop_dead_loads(node);
}

SharedNode::Lock::~Lock() {
  flock(fd_, LOCK_UN);
}

}  // namespace sim
