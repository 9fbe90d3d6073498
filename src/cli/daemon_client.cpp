#include "cli/daemon_client.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include "base/log.hpp"

namespace wattlap::cli {

Result<nlohmann::json> DaemonClient::ask(std::string_view verb, nlohmann::json request) const {
  auto reply = ask_daemon(*socket_, verb, std::move(request));
  if (reply && reply->contains("warning")) log::warning(reply->at("warning").get<std::string>());
  return reply;
}

Result<int> DaemonClient::print(const nlohmann::json& document, const std::string& text) const {
  if (const auto printed = write_all(STDOUT_FILENO, json_ ? document.dump(2) + '\n' : text); !printed)
    return fail("cannot write to stdout: {}", printed.error().message);
  return kDone;
}

std::string local_date(double unix_sec) {
  const auto whole = static_cast<std::time_t>(unix_sec);
  std::tm parts{};
  localtime_r(&whole, &parts);
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", parts);
}

}  // namespace wattlap::cli
