#include "daemon/server/protocol.hpp"

#include "base/text.hpp"
#include "guardian/json.hpp"
#include "launch/mark_protocol.hpp"

namespace wattlap {

std::function<void(const Result<void>&)> answer_once_saved(Answer answer, nlohmann::json reply) {
  return [answer = std::move(answer), reply = std::move(reply)](const Result<void>& saved) {
    nlohmann::json told = reply;
    if (!saved) told["warning"] = "this will not outlast the daemon: " + saved.error().message;
    if (answer) answer(told);
  };
}

std::string reply_line(const Result<nlohmann::json>& reply) {
  if (reply) return json_line({{"done", *reply}}) + '\n';
  return json_line({{"error", reply.error().message}, {"cause", static_cast<int>(reply.error().cause)}}) +
         '\n';
}

Result<void> check_name(std::string_view name, std::string_view what) {
  if (name.empty() || count_characters(name) > kLongestName)
    return fail("{} needs 1 to {} characters", what, kLongestName);
  if (printable(name) != name || valid_utf8(name) != name)
    return fail("{} must be UTF-8 text without control characters", what);
  return {};
}

}  // namespace wattlap
