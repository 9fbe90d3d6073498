#include "daemon/node_requests.hpp"

#include <algorithm>

#include "daemon/policy_json.hpp"
#include "daemon/watcher.hpp"
#include "guardian/json.hpp"
#include "report/writer.hpp"

namespace wattlap {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSummary, id, owner, state, gpus, started_unix, measured_sec, energy_j)

namespace {

using nlohmann::json;

/// A read that is under way, then the client's own, and some slack.
constexpr int kTimeoutsForAnEdge = 3;
constexpr int kTimeoutsForEachCardWritten = 4;
constexpr int kReadingsInOneWrite = 64;

class Call {
 public:
  Call(Node& node, const json& request, const std::shared_ptr<Connection>& client)
      : node_(node),
        request_(request),
        client_(client),
        answer_([weak = std::weak_ptr(client)](const Result<json>& reply) {
          if (const auto still_there = weak.lock()) still_there->finish(reply_line(reply));
        }) {}

  Result<void> hello() {
    return reply({{"source", node_.source_name()},
                  {"paths", node_.source_options()},
                  {"interval_sec", to_seconds(node_.interval())}});
  }

  Result<void> watch() {
    const auto scope = chosen();
    if (!scope) return failure_of(scope);
    Watcher::Wish wish{.interval = duration("interval_sec").value_or(node_.interval()),
                       .since = duration("since_sec")};
    for (std::size_t slot = 0; slot < node_.cards().size(); ++slot) {
      if (const int gpu = node_.cards()[slot].card().number(); scope->includes(gpu))
        wish.numbers_and_slots.emplace_back(gpu, slot);
    }
    client_->stream([&node = node_, follows = request_.at("follow").get<bool>(),
                     watcher = Watcher(node_.cache(), node_.interval(), wish)](Connection& client) mutable {
      for (int sent = 0; sent < kReadingsInOneWrite; ++sent) {
        auto reading = watcher.next();
        if (!reading && !follows) client.finish(reply_line(json()));
        if (!reading) return false;
        if (reading->time_unix == node.cache().unix_time_of(node.cache().end() - 1))
          reading->error = node.last_error();
        client.send(reply_line(json(*reading)));
      }
      return true;
    });
    return {};
  }

  Result<void> group_create() {
    return caller()
        .must_be_admin("change groups")
        .and_then([&] { return chosen(); })
        .and_then([&](const Scope& scope) { return node_.groups().create(text("name"), scope); })
        .and_then([&] { return reply(json::object()); });
  }

  Result<void> group_remove() {
    return caller()
        .must_be_admin("change groups")
        .and_then([&] { return node_.groups().remove(text("name")); })
        .and_then([&] { return reply(json::object()); });
  }

  Result<void> group_cards() {
    return node_.groups().cards_of(text("name")).and_then([&](const std::string& cards) {
      return reply(cards);
    });
  }
  Result<void> group_list() { return reply({{"groups", node_.groups().list(node_.choice().watched)}}); }

  Result<void> job_start() {
    const auto spec = request_.at("job").get<JobSpec>();
    const auto start = [&jobs = node_.jobs(), spec, replace = request_.at("replace").get<bool>(),
                        who = caller(), answer = later((spec.health ? 2 : 1) * kTimeoutsForAnEdge)] {
      if (const auto started = jobs.start(spec, replace, who, answer); !started) answer(failure_of(started));
    };
    if (!spec.health) {
      start();
      return {};
    }
    return with_fresh_health(
        spec.cards, HealthWatch::kUsualWindow,
        [start, answer = answer_, client = std::weak_ptr(client_)](const HealthReport& health) {
          // One that has given up would never stop the job.
          if (client.expired()) return;
          health.status == "fail" ? answer(json{{"unfit", incident_line(health.incidents.front())}})
                                  : start();
        });
  }

  Result<void> health() {
    const Duration window = duration("window_sec").value_or(HealthWatch::kUsualWindow);
    if (window > HealthWatch::kLongestWindow)
      return fail("the daemon looks back for 10 minutes at most; for a longer --window, add --no-daemon");
    return with_fresh_health(
        request_.at("cards").get<Selector>(), window,
        [answer = later(kTimeoutsForAnEdge), expected = request_.at("expected").get<std::size_t>(),
         found = node_.choice().inventory.cards.size()](HealthReport health) {
          expect_cards(expected, found, health);
          answer(json(to_json_text({.health = std::move(health)})));
        });
  }

  Result<void> policy_add() {
    return caller().must_be_admin("change policies").and_then([&] {
      return node_.policies().add(request_.at("policy").get<Policy>(), later(1));
    });
  }

  Result<void> policy_remove() {
    return caller().must_be_admin("change policies").and_then([&] {
      return node_.policies().remove(text("name"), later(1));
    });
  }

  Result<void> policy_list() {
    json policies = json::array();
    for (const auto& [name, entry] : node_.policies().entries()) {
      json& each = policies.emplace_back(entry.policy);
      each["cards"] = each["firing_on"] = json::array();
      for (const auto& [gpu, on_card] : entry.cards) {
        each["cards"].push_back(gpu);
        if (on_card.episode.firing()) each["firing_on"].push_back(gpu);
      }
    }
    return reply({{"policies", policies}});
  }

  Result<void> policy_events() {
    client_->stream([&policies = node_.policies(), follows = request_.at("follow").get<bool>(),
                     sent = std::int64_t{0}](Connection& client) mutable {
      const json* event = policies.event_after(sent);
      if (event == nullptr && !follows) client.finish(reply_line(json()));
      if (event == nullptr) return false;
      sent = event->at("number").get<std::int64_t>();
      client.send(reply_line(*event));
      return true;
    });
    return {};
  }

  Result<void> job_mark() {
    return decode_mark(request_.at("mark").dump()).and_then([&](const Mark& mark) {
      return node_.jobs().mark(text("id"), mark, caller(), later(kTimeoutsForAnEdge));
    });
  }

  Result<void> job_stop() {
    return node_.jobs().stop(text("id"), request_.at("exit_code").get<std::optional<int>>(), caller(),
                             later(kTimeoutsForAnEdge));
  }

  Result<void> job_remove() { return node_.jobs().remove(text("id"), caller(), later(1)); }

  Result<void> job_show() {
    return node_.jobs().report_text(text("id")).and_then([&](const std::string& report) {
      return reply({{"report", report}});
    });
  }

  Result<void> job_list() {
    std::vector<JobSummary> jobs = node_.shelf().list();
    for (JobSummary& open : node_.jobs().list_open()) jobs.push_back(std::move(open));
    std::stable_sort(jobs.begin(), jobs.end(), [](const JobSummary& a, const JobSummary& b) {
      return a.started_unix < b.started_unix;
    });
    return reply({{"jobs", jobs}});
  }

  Result<void> target_set() {
    return change_targets([wish = request_.at("request").get<Request>(),
                           budget_w = request_.at("budget_w").get<std::optional<double>>()](
                              Targets& targets, const auto& cards) -> Result<void> {
      if (budget_w && !(*budget_w > 0 && *budget_w < 1e9))
        return fail("a budget of {:g} W is out of range", *budget_w);
      return targets.set(cards, wish, budget_w);
    });
  }

  Result<void> target_clear() {
    return change_targets([forget = request_.at("forget").get<bool>(),
                           every = chosen().map([&](const Scope& scope) { return is_every_card(scope); }) ==
                                   true](Targets& targets, const auto& cards) {
      return targets.clear(every ? std::nullopt : std::optional(cards), forget);
    });
  }

  Result<void> target_enforce() {
    return change_targets([loads = node_.loads()](Targets& targets, const auto& /*cards*/) {
      targets.enforce(loads);
      return Result<void>();
    });
  }

  Result<void> target_get() {
    return chosen().and_then([&](const Scope& scope) {
      const Answer answer = later(1);
      // If the cards do not answer, the targets are still known.
      client_->expect_by(Clock::now() + node_.query_timeout(),
                         [&keeper = node_.targets(), scope](Connection& client) {
                           std::vector<TargetRow> rows = keeper.rows();
                           for (TargetRow& row : rows) row.current = {};
                           client.finish(reply_line(rows_in(rows, scope)));
                         });
      return with_rows(
          scope, [](Targets& /*targets*/) { return Result<void>(); }, answer);
    });
  }

 private:
  const Caller& caller() const { return client_->caller(); }
  std::string text(const char* name) const { return request_.at(name).get<std::string>(); }
  Result<Scope> chosen() const { return request_.at("cards").get<Selector>().resolve(node_.choice()); }

  bool is_every_card(const Scope& scope) const {
    return !scope.named && scope.cards.size() == node_.choice().watched.size();
  }

  std::optional<Duration> duration(const char* name) const {
    constexpr double kYearSec = 366 * 86400;
    const auto seconds = request_.at(name).get<std::optional<double>>();
    return seconds ? std::optional(from_seconds(std::clamp(*seconds, 0.0, kYearSec))) : std::nullopt;
  }

  Result<void> reply(const json& result) const {
    answer_(result);
    return {};
  }

  /// Tells the client how long to wait, and keeps to that.
  const Answer& later(int timeouts) const {
    const Duration patience = timeouts * node_.query_timeout() + Server::kTimeToRead;
    client_->send(json_line({{"wait", to_seconds(patience)}}) + '\n');
    client_->expect_by(Clock::now() + patience, [](Connection& client) {
      client.finish(reply_line(
          fail(kNoAnswer, "the cards or the disk are not answering; the request may yet take effect")));
    });
    return answer_;
  }

  template <typename Then>
  Result<void> with_fresh_health(const Selector& cards, Duration window, Then then) const {
    return cards.resolve(node_.choice()).and_then([&](const Scope& scope) {
      return node_.health().refresh([&health = node_.health(), scope, window, then] {
        then(narrowed_to(health.judge(window), scope));
      });
    });
  }

  static json rows_in(std::vector<TargetRow> rows, const Scope& scope) {
    std::erase_if(rows,
                  [&](const TargetRow& row) { return row.gpu < 0 ? scope.named : !scope.includes(row.gpu); });
    return {{"cards", rows}};
  }

  Result<void> with_rows(const Scope& scope, const TargetKeeper::Work& work, const Answer& answer) const {
    return node_.targets().run(
        [work](Targets& targets) { return work(targets).map([&] { targets.look(); }); },
        [&keeper = node_.targets(), scope, answer](const Result<void>& outcome) {
          answer(outcome.map([&] { return rows_in(keeper.rows(), scope); }));
        });
  }

  template <typename Change>
  Result<void> change_targets(Change change) const {
    const auto scope = caller().must_be_admin("change settings").and_then([&] { return chosen(); });
    if (!scope) return failure_of(scope);
    if (scope->serving_at_most)
      return fail("the masks leave it unclear which cards to set; name them with --gpus");
    std::vector<CardRef> cards;
    for (const Card& card : scope->cards) {
      const auto ref = CardRef::of(card);
      if (!ref) return failure_of(ref);
      cards.push_back(*ref);
    }
    return with_rows(
        *scope, [change, cards](Targets& targets) { return change(targets, cards); },
        later(kTimeoutsForEachCardWritten * static_cast<int>(cards.size() + 1)));
  }

  Node& node_;
  const json& request_;
  std::shared_ptr<Connection> client_;
  Answer answer_;
};

}  // namespace

Result<void> serve_request(Node& node, const json& request, const std::shared_ptr<Connection>& client) {
  static const std::map<std::string, Result<void> (Call::*)()> verbs{
      {"hello", &Call::hello},
      {"watch", &Call::watch},
      {"group create", &Call::group_create},
      {"group remove", &Call::group_remove},
      {"group cards", &Call::group_cards},
      {"group list", &Call::group_list},
      {"job start", &Call::job_start},
      {"job mark", &Call::job_mark},
      {"job stop", &Call::job_stop},
      {"job remove", &Call::job_remove},
      {"job show", &Call::job_show},
      {"job list", &Call::job_list},
      {"health", &Call::health},
      {"policy add", &Call::policy_add},
      {"policy remove", &Call::policy_remove},
      {"policy list", &Call::policy_list},
      {"policy events", &Call::policy_events},
      {"target set", &Call::target_set},
      {"target get", &Call::target_get},
      {"target enforce", &Call::target_enforce},
      {"target clear", &Call::target_clear}};
  const auto verb = verbs.find(request.at("do").get<std::string>());
  if (verb == verbs.end())
    return fail("the daemon does not know that request; is it older than this wattlap?");
  Call call(node, request, client);
  return (call.*verb->second)();
}

}  // namespace wattlap
