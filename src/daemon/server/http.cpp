#include "daemon/server/http.hpp"

#include <fmt/format.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace wattlap {
namespace {

namespace http = boost::beast::http;

std::string response_head(std::string_view status, std::string_view type, std::size_t length) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: {}; charset=utf-8\r\nContent-Length: {}\r\nAllow: GET, "
      "HEAD\r\nConnection: close\r\n\r\n",
      status, type, length);
}

}  // namespace

std::string http_refusal(std::string_view status) {
  const std::string body = fmt::format("{}. wattlap serves only GET /metrics.\n", status);
  return response_head(status, "text/plain", body.size()) + body;
}

std::optional<std::string> http_response_to(std::string_view request,
                                            const std::function<std::string()>& metrics) {
  http::request_parser<http::empty_body> parser;
  boost::beast::error_code error;
  parser.put(boost::asio::const_buffer(request.data(), request.size()), error);
  if (error == http::error::need_more && request.find("\n\n") == std::string_view::npos) return std::nullopt;
  if (!parser.is_header_done()) return http_refusal("400 Bad Request");

  const http::verb method = parser.get().method();
  if (method != http::verb::get && method != http::verb::head) return http_refusal("405 Method Not Allowed");
  const auto target = parser.get().target();
  if (target.substr(0, target.find('?')) != "/metrics") return http_refusal("404 Not Found");
  const std::string body = metrics();
  return response_head("200 OK", "text/plain; version=0.0.4", body.size()) +
         (method == http::verb::get ? body : "");
}

}  // namespace wattlap
