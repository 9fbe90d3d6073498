// The loads. Each says its figures, and "wrong" if a result was.
#pragma once

#include <chrono>
#include <optional>

#include "diag/load/session.hpp"

namespace wattlap::load {

struct Sizes {
  std::optional<std::uint64_t> memory_bytes;  ///< The user's bound.
  double free_share = 1;                      ///< Of the device's memory.
  std::size_t matrix = 0;
  double seconds = 0;

  /// Most of what is free.
  std::size_t usable_bytes(const Device& device) const;
  /// For each of two buffers.
  std::size_t buffer_bytes(const Device& device, std::size_t at_most) const;
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

constexpr std::size_t kGibibyte = std::size_t{1} << 30U;

void test_memory(Session& card, const Sizes& sizes);
void test_host_copy(Session& card, const Sizes& sizes);
void test_peer_copy(Session& card, Session& peer, const Sizes& sizes);
void test_bandwidth(Session& card, const Sizes& sizes);
void test_matrix(Session& card, const Sizes& sizes);
void draw_power(Session& card, const Sizes& sizes);

/// Runs another program, and says how it ended. If wattlap dies, it dies, with all that it started.
void supervise(char** command);

}  // namespace wattlap::load
