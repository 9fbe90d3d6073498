#include "cli/health_options.hpp"

#include "base/numbers.hpp"
#include "daemon/client.hpp"
#include "daemon/selector.hpp"
#include "guardian/json.hpp"
#include "report/reader.hpp"

namespace wattlap::cli {

Option expected_cards_option(std::optional<std::uint64_t>& expected, bool* inherited) {
  return {.names = "--expect-gpus",
          .value_name = "N",
          .help = "Fail the check of the cards if the node shows fewer",
          .set = store(expected, parse_count),
          .variable = "WATTLAP_EXPECT_GPUS",
          .came_from_environment = inherited};
}

std::optional<Result<HealthReport>> daemons_health(const std::optional<std::string>& socket,
                                                   const CardOptions& cards, std::optional<Duration> window,
                                                   std::size_t expected) {
  if (!find_daemon(socket, cards.source)) return std::nullopt;
  return ask_daemon(socket, "health",
                    {{"cards", Selector::of(cards.gpus)},
                     {"window_sec", window ? std::optional(to_seconds(*window)) : std::nullopt},
                     {"expected", expected}})
      .and_then([](const nlohmann::json& reply) { return parse_report(reply.get<std::string>()); })
      .map([](const Report& report) { return report.health.value_or(HealthReport{}); });
}

std::vector<Option> HealthFlags::options() {
  return {switch_option("--health", "Refuse to start on a failing card, and judge the cards over the round",
                        wanted),
          expected_cards_option(expected, &expected_inherited)};
}

std::unique_ptr<RoundHealth> HealthFlags::part(const SignalInbox& signals) const {
  // No window, since heat or errors that an earlier job caused are not this round's.
  return std::make_unique<RoundHealth>(signals, expected.value_or(0),
                                       [path = socket](const CardOptions& round) {
                                         const auto heard = daemons_health(*path, round, Duration::zero(), 0);
                                         return heard && *heard ? std::optional(**heard) : std::nullopt;
                                       });
}

}  // namespace wattlap::cli
