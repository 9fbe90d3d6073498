#pragma once

#include <functional>
#include <optional>
#include <string>

namespace wattlap {

constexpr std::size_t kLongestHttpRequest = 8192;

/// The whole response to a request, which can only read. Nothing while the request is incomplete.
std::optional<std::string> http_response_to(std::string_view request,
                                            const std::function<std::string()>& metrics);

/// `status` is such as "404 Not Found".
std::string http_refusal(std::string_view status);

}  // namespace wattlap
