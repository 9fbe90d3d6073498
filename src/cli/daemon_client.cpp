#include "cli/daemon_client.hpp"

#include <fmt/chrono.h>

#include "base/log.hpp"
#include "cli/result_output.hpp"

namespace wattlap::cli {

Result<nlohmann::json> DaemonClient::ask(std::string_view verb, nlohmann::json request) const {
  auto reply = ask_daemon(*socket_, verb, std::move(request));
  if (reply && reply->contains("warning")) log::warning(reply->at("warning").get<std::string>());
  return reply;
}

Result<int> DaemonClient::print(const nlohmann::json& document, const std::string& text) const {
  if (const auto printed = print_result(json_ ? document.dump(2) + '\n' : text); !printed)
    return failure_of(printed);
  return kDone;
}

std::string local_date(double unix_sec) {
  const auto whole = static_cast<std::time_t>(unix_sec);
  std::tm parts{};
  localtime_r(&whole, &parts);
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", parts);
}

}  // namespace wattlap::cli
