// The loads that store and move patterns.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "diag/load/loads.hpp"

namespace wattlap::load {
namespace {

constexpr std::size_t kGrain = std::size_t{1} << 16U;
constexpr std::size_t kCopyBytes = kGibibyte / 4;
constexpr std::uint64_t kCopies = 16;

struct NamedPattern {
  const char* name;
  Pattern pattern;

  Pattern from(std::size_t offset) const {
    return {pattern.first + pattern.step * (offset / 8), pattern.step};
  }
};

constexpr std::array<NamedPattern, 5> kPatterns{{{"pattern 00", {0, 0}},
                                                 {"pattern AA", {0xAAAAAAAAAAAAAAAAU, 0}},
                                                 {"pattern 55", {0x5555555555555555U, 0}},
                                                 {"pattern FF", {0xFFFFFFFFFFFFFFFFU, 0}},
                                                 {"address-in-address", {0, 8}}}};

class WrongWords {
 public:
  void add(const Mismatch& found, std::string_view where, std::size_t offset = 0) {
    // Said at once, so that it is known even if the card then hangs.
    if (found.count > 0 && count_ == 0)
      say("wrong", fmt::format("wrong data {}, first at byte {:#x}", where, offset + 8 * found.first_index));
    count_ += found.count;
  }
  void report() const { say_figure("wrong_words", static_cast<double>(count_)); }

 private:
  std::uint64_t count_ = 0;
};

/// A runtime may allocate only at first use, so each chunk is used at once.
std::vector<Buffer> take_memory(Session& card, std::size_t wanted) {
  const std::size_t chunk =
      std::min<std::size_t>(kGibibyte, card.device().largest_buffer_bytes) / kGrain * kGrain;
  std::vector<Buffer> chunks;
  for (std::size_t taken = 0; taken < wanted && chunk > 0; taken += chunk) {
    try {
      const Buffer buffer = card.allocate(std::min(chunk, wanted - taken));
      card.fill(buffer, {~cl_ulong{0}, 0});
      chunks.push_back(buffer);
    } catch (const NoRoom&) {
      break;
    }
  }
  if (chunks.empty()) throw NoRoom("not even the first buffer could be had");
  return chunks;
}

Mismatch check_on_host(const cl_ulong* words, std::size_t count, Pattern pattern) {
  Mismatch found;
  for (std::size_t index = 0; index < count; ++index) {
    if (words[index] != pattern.first + pattern.step * index && found.count++ == 0) found.first_index = index;
  }
  return found;
}

}  // namespace

std::size_t Sizes::usable_bytes(const Device& device) const {
  const auto most = static_cast<std::size_t>(0.9 * free_share * static_cast<double>(device.memory_bytes));
  // A CPU's memory is the whole host's.
  const std::size_t bytes =
      std::min<std::size_t>(most, memory_bytes.value_or(device.is_host ? kGibibyte : most));
  if (bytes < 2 * kGrain) throw NoRoom("next to no memory is free");
  return bytes / kGrain * kGrain;
}

std::size_t Sizes::buffer_bytes(const Device& device, std::size_t at_most) const {
  return std::min<std::size_t>({usable_bytes(device) / 2, at_most, device.largest_buffer_bytes}) / kGrain *
         kGrain;
}

void test_memory(Session& card, const Sizes& sizes) {
  const std::size_t wanted = sizes.usable_bytes(card.device());
  const std::vector<Buffer> chunks = take_memory(card, wanted);
  const std::size_t stride = chunks.front().bytes;
  WrongWords wrong;
  for (const NamedPattern& each : kPatterns) {
    // All is written before any is read, so that no cache answers, and two addresses of one cell show.
    for (std::size_t index = 0; index < chunks.size(); ++index)
      card.fill(chunks[index], each.from(index * stride));
    for (std::size_t index = 0; index < chunks.size(); ++index) {
      wrong.add(card.check(chunks[index], each.from(index * stride)), fmt::format("in {}", each.name),
                index * stride);
    }
  }
  say_figure("tested_bytes", static_cast<double>((chunks.size() - 1) * stride + chunks.back().bytes));
  say_figure("wanted_bytes", static_cast<double>(wanted));
  say_figure("device_bytes", static_cast<double>(card.device().memory_bytes));
  wrong.report();
}

void test_host_copy(Session& card, const Sizes& sizes) {
  const Buffer buffer = card.allocate(sizes.buffer_bytes(card.device(), kCopyBytes));
  cl_ulong* host = card.pinned(buffer.bytes);
  WrongWords wrong;
  double to_sec = 0;
  double from_sec = 0;
  // Round 0 pays for first use, and is not timed.
  for (std::uint64_t round = 0; round <= kCopies; ++round) {
    const Pattern sent = Pattern::scrambled(2 * round);
    for (std::size_t index = 0; index < buffer.words(); ++index) host[index] = sent.first + sent.step * index;
    const Stopwatch sending;
    card.write(buffer, host);
    if (round > 0) to_sec += sending.seconds();
    wrong.add(card.check(buffer, sent), "after a copy to the card");

    const Pattern fetched = Pattern::scrambled(2 * round + 1);
    card.fill(buffer, fetched);
    const Stopwatch fetching;
    card.read(host, buffer);
    if (round > 0) from_sec += fetching.seconds();
    wrong.add(check_on_host(host, buffer.words(), fetched), "after a copy from the card");
  }
  const auto moved = static_cast<double>(kCopies * buffer.bytes);
  say_figure("buffer_bytes", static_cast<double>(buffer.bytes));
  say_figure("to_card_bytes_per_sec", moved / to_sec);
  say_figure("from_card_bytes_per_sec", moved / from_sec);
  wrong.report();
}

void test_peer_copy(Session& card, Session& peer, const Sizes& sizes) {
  const std::size_t bytes =
      std::min(sizes.buffer_bytes(card.device(), kCopyBytes), sizes.buffer_bytes(peer.device(), kCopyBytes));
  const Buffer here = card.allocate(bytes);
  const Buffer there = peer.allocate(bytes);
  peer.fill(there, {0, 0});
  WrongWords wrong;
  double seconds = 0;
  for (std::uint64_t round = 0; round <= kCopies; ++round) {
    // Written afresh on this card each time, or the runtime could serve a copy that the peer still has.
    card.fill(here, Pattern::scrambled(round));
    // The host's clock, since the device's may leave out the runtime's own moving of the buffer.
    const Stopwatch copying;
    peer.copy(there, here);
    if (round > 0) seconds += copying.seconds();
    wrong.add(peer.check(there, Pattern::scrambled(round)), "after a copy between the cards");
  }
  say_figure("buffer_bytes", static_cast<double>(bytes));
  say_figure("bytes_per_sec", static_cast<double>(kCopies * bytes) / seconds);
  wrong.report();
}

void test_bandwidth(Session& card, const Sizes& sizes) {
  constexpr int kBatch = 16;
  const Buffer from = card.allocate(sizes.buffer_bytes(card.device(), 2 * kGibibyte));
  const Buffer to = card.allocate(from.bytes);
  WrongWords wrong;
  const auto batch = [&](std::uint64_t round) {
    card.fill(from, Pattern::scrambled(round));
    const double took = card.run(kBatch, "stream", from.bytes / 16, to, from);
    wrong.add(card.check(to, Pattern::scrambled(round)), "after a copy within the card");
    return took;
  };
  batch(0);
  std::uint64_t batches = 0;
  double seconds = 0;
  for (const Stopwatch watch; batches == 0 || watch.seconds() < sizes.seconds;) seconds += batch(++batches);
  say_figure("buffer_bytes", static_cast<double>(from.bytes));
  say_figure("bytes_per_sec", 2.0 * kBatch * static_cast<double>(batches * from.bytes) / seconds);
  wrong.report();
}

}  // namespace wattlap::load
