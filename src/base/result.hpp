#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace wattlap {

/// Why something failed, in words for the user.
struct Error {
  std::string message;
  std::errc cause{};  ///< Set only where a caller acts on it.
};

/// The cause when no card or daemon answers, which has an exit status of its own.
constexpr std::errc kNoAnswer = std::errc::no_such_device;

template <typename T>
using Result = tl::expected<T, Error>;

template <typename... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected<Error>(Error{fmt::format(format, std::forward<Args>(args)...)});
}

template <typename... Args>
tl::unexpected<Error> fail(std::errc cause, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected<Error>(Error{fmt::format(format, std::forward<Args>(args)...), cause});
}

/// Passes on the failure of a result of another type.
template <typename T, typename E>
tl::unexpected<E> failure_of(const tl::expected<T, E>& result) {
  return tl::unexpected<E>(result.error());
}

inline std::string errno_text(int code = errno) {
  return std::generic_category().message(code);
}

}  // namespace wattlap
