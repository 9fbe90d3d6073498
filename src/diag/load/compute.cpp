// The loads that calculate.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "diag/load/loads.hpp"

namespace wattlap::load {
namespace {

/// Two matrices of whole numbers from -15 to 15. Up to a side of 74,000 every partial sum is a whole
/// number that a float holds, so the product is exact in any order, fused or not.
class Factors {
 public:
  explicit Factors(std::size_t side)
      : side_(side), a_(side * side), b_(side * side), weights_(side), sums_(side) {
    std::mt19937_64 random(side);
    for (float& value : a_) value = static_cast<float>(random() % 31) - 15;
    for (float& value : b_) value = static_cast<float>(random() % 31) - 15;
    for (std::uint64_t& weight : weights_) weight = random() | 1U;
    for (std::size_t k = 0; k < side; ++k) {
      const std::uint64_t weighted = weigh(&b_[k * side]);
      for (std::size_t row = 0; row < side; ++row) sums_[row] += whole(a_[k * side + row]) * weighted;
    }
  }

  const float* a() const { return a_.data(); }
  const float* b() const { return b_.data(); }

  /// Freivalds's check, modulo 2^64: the host would take minutes over the product itself. The weights are
  /// odd, so one wrong element in a row always shows.
  std::optional<std::size_t> first_wrong_row(const std::vector<float>& product) const {
    for (std::size_t row = 0; row < side_; ++row) {
      const float* values = &product[row * side_];
      if (!std::all_of(values, values + side_, is_whole) || weigh(values) != sums_[row]) return row;
    }
    return std::nullopt;
  }

 private:
  static std::uint64_t whole(float value) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
  }

  static bool is_whole(float value) {
    return std::abs(value) <= 0x1p24F &&
           std::bit_cast<std::uint32_t>(value) ==
               std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(value)));
  }

  std::uint64_t weigh(const float* row) const {
    std::uint64_t sum = 0;
    for (std::size_t column = 0; column < side_; ++column) sum += whole(row[column]) * weights_[column];
    return sum;
  }

  std::size_t side_;
  std::vector<float> a_;
  std::vector<float> b_;
  std::vector<std::uint64_t> weights_;
  std::vector<std::uint64_t> sums_;
};

}  // namespace

void test_matrix(Session& card, const Sizes& sizes) {
  const std::size_t side = sizes.matrix;
  const std::size_t tiles = side / 8;
  const std::size_t bytes = side * side * sizeof(float);
  const Buffer a = card.allocate(bytes);
  const Buffer b = card.allocate(bytes);
  const Buffer product = card.allocate(bytes);
  const Buffer expected = card.allocate(bytes);
  const Factors factors(side);
  card.write(a, factors.a());
  card.write(b, factors.b());
  const auto multiply = [&](const Buffer& into) {
    return card.run(1, "multiply", tiles * tiles, into, a, b, static_cast<cl_uint>(tiles));
  };
  std::vector<float> fetched(side * side);
  const auto host_agrees = [&](const Buffer& result, const char* which) {
    card.read(fetched.data(), result);
    const auto row = factors.first_wrong_row(fetched);
    if (row) say("wrong", fmt::format("the host found row {} of the {} product wrong", *row, which));
    return !row;
  };

  multiply(expected);
  if (!host_agrees(expected, "first")) return;
  std::uint64_t products = 0;
  double seconds = 0;
  for (const Stopwatch watch; products == 0 || watch.seconds() < sizes.seconds;) {
    seconds += multiply(product);
    ++products;
    if (const Mismatch found = card.compare_and_spoil(product, expected); found.count > 0) {
      say("wrong",
          fmt::format("product {} is wrong in {} of its elements, first at row {}, column {}", products + 1,
                      found.count, found.first_index / side, found.first_index % side));
      return;
    }
  }
  // Once more without relying on the card, now that it is hot.
  multiply(product);
  if (!host_agrees(product, "last")) return;
  say_figure("matrix_size", static_cast<double>(side));
  say_figure("products", static_cast<double>(products + 2));
  say_figure("flop_per_sec",
             2 * std::pow(static_cast<double>(side), 3) * static_cast<double>(products) / seconds);
}

void draw_power(Session& card, const Sizes& sizes) {
  const Buffer buffer = card.allocate(sizes.buffer_bytes(card.device(), 2 * kGibibyte));
  card.fill(buffer, Pattern::scrambled(0));
  card.run(1, "burn", buffer.bytes / 16, buffer);
  for (const Stopwatch watch; watch.seconds() < sizes.seconds;)
    card.run(16, "burn", buffer.bytes / 16, buffer);
}

}  // namespace wattlap::load
