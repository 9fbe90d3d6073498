#pragma once

#include <algorithm>
#include <map>

#include "daemon/node.hpp"
#include "daemon/server/server.hpp"
#include "guardian/json.hpp"

namespace wattlap {

/// One request from a client: its fields, and the ways to answer it. Each verb is a method of a subclass.
class Call {
 public:
  Call(Node& node, const nlohmann::json& request, const std::shared_ptr<Connection>& client)
      : node_(node),
        request_(request),
        client_(client),
        answer_([weak = std::weak_ptr(client)](const Result<nlohmann::json>& reply) {
          if (const auto still_there = weak.lock()) still_there->finish(reply_line(reply));
        }) {}

 protected:
  const Caller& caller() const { return client_->caller(); }
  std::string text(const char* name) const { return request_.at(name).get<std::string>(); }
  Result<Scope> chosen() const { return request_.at("cards").get<Selector>().resolve(node_.choice()); }

  std::optional<Duration> duration(const char* name) const {
    constexpr double kYearSec = 366 * 86400;
    const auto seconds = request_.at(name).get<std::optional<double>>();
    return seconds ? std::optional(from_seconds(std::clamp(*seconds, 0.0, kYearSec))) : std::nullopt;
  }

  Result<void> reply(const nlohmann::json& result) const {
    answer_(result);
    return {};
  }

  /// Tells the client how long to wait, and keeps to that.
  const Answer& later(int timeouts) const {
    const Duration timeout = timeouts * node_.query_timeout() + Server::kTimeToRead;
    client_->send(json_line({{"wait", to_seconds(timeout)}}) + '\n');
    client_->expect_by(Clock::now() + timeout, [](Connection& client) {
      client.finish(reply_line(
          fail(kNoAnswer, "the cards or the disk are not answering; the request may yet take effect")));
    });
    return answer_;
  }

  Node& node() const { return node_; }
  const nlohmann::json& field(const char* name) const { return request_.at(name); }
  template <typename Value>
  Value optional_field(const char* name, Value otherwise) const {
    return request_.value(name, otherwise);
  }
  const std::shared_ptr<Connection>& client() const { return client_; }
  const Answer& answer() const { return answer_; }

 private:
  Node& node_;
  const nlohmann::json& request_;
  std::shared_ptr<Connection> client_;
  Answer answer_;
};

template <typename Verbs>
Result<void> dispatch(const std::map<std::string, Result<void> (Verbs::*)()>& verbs, Node& node,
                      const nlohmann::json& request, const std::shared_ptr<Connection>& client) {
  const auto verb = verbs.find(request.at("do").get<std::string>());
  if (verb == verbs.end()) return fail("the daemon does not know that request; is it of another release?");
  Verbs call(node, request, client);
  return (call.*verb->second)();
}

}  // namespace wattlap
