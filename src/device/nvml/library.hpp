#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "device/nvml/api.hpp"
#include "device/settings.hpp"

namespace wattlap::nvml {

/// A function that this driver may lack. Calling one that it lacks is "not supported".
template <typename Signature>
struct Function {
  Signature* address = nullptr;

  template <typename... Arguments>
  Code operator()(Arguments... arguments) const {
    return address ? address(arguments...) : kNotSupported;
  }

  /// What it writes through its last parameter, if it succeeds.
  template <typename Value, typename... Arguments>
  std::optional<Value> get(Arguments... arguments) const {
    Value value{};
    return (*this)(arguments..., &value) == kSuccess ? std::optional(value) : std::nullopt;
  }

  /// Likewise for one that ends in a buffer and its size.
  template <typename... Arguments>
  std::optional<std::string> text(Arguments... arguments) const {
    std::array<char, kLongestText + 1> buffer{};
    if ((*this)(arguments..., buffer.data(), kLongestText) != kSuccess) return std::nullopt;
    return buffer.data();
  }
};

/// NVML, opened at run time, so that one binary runs on any node. It is never closed: unloading it
/// can block, and a read may still be inside it.
struct Api {
  static Result<Api> open(const std::string& path);

#define WATTLAP_DECLARE(member, symbol, parameters) \
  Function<Code parameters> member;  // NOLINT(bugprone-macro-parentheses)
  WATTLAP_NVML_FUNCTIONS(WATTLAP_DECLARE)
#undef WATTLAP_DECLARE
  const char* (*error_string)(Code) = nullptr;
  bool has_other_process_layout = false;  ///< Early 535 drivers write larger entries.
  bool hides_locks = false;  ///< From CUDA 13 on, the one event reason that showed a lock is no longer used.

  std::string describe(Code code) const;

  Result<Handle> find(const CardRef& card) const;

  /// By a lock, which cannot itself be read, or by application clocks. A card that will not say may be.
  bool clock_may_be_held(Handle device) const {
    return (clock_reasons.get<unsigned long long>(device).value_or(kHeldByClockSetting) &
            kHeldByClockSetting) != 0;
  }

  std::optional<double> temperature_c(Handle device) const;

  /// Asks for every field at once. Each then has its own code.
  void read_fields(Handle device, std::span<FieldValue> values) const;
};

/// A field's value, by its type tag. Empty if it failed, is negative, or holds one of NVIDIA's blank codes.
std::optional<std::uint64_t> value_of(const FieldValue& field);

std::optional<int> signed_value_of(const FieldValue& field);

/// The ids of the hardware thermal and power brake counters, which moved in CUDA 13.0 Update 1. The
/// wrong pair gives plausible numbers of another kind, so where the version leaves doubt there are none.
std::optional<std::pair<unsigned, unsigned>> hardware_slowdown_fields(std::string_view driver_version);

}  // namespace wattlap::nvml
