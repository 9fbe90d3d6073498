// The requests about targets, which are worked on the targets' own thread.

#include "daemon/server/call.hpp"
#include "daemon/server/node_requests.hpp"
#include "guardian/json.hpp"

namespace wattlap {
namespace {

using nlohmann::json;

constexpr int kTimeoutsForEachCardWritten = 4;

class TargetCall : Call {
 public:
  using Call::Call;

  Result<void> set() {
    return change_targets([wish = field("request").get<Request>(),
                           budget_w = field("budget_w").get<std::optional<double>>(),
                           unlocked = optional_field("assume_unlocked", false)](
                              Targets& targets, const auto& cards) -> Result<void> {
      if (budget_w && !(*budget_w > 0 && *budget_w < 1e9))
        return fail("a budget of {:g} W is out of range", *budget_w);
      return targets.set(cards, wish, budget_w, unlocked);
    });
  }

  Result<void> clear() {
    return change_targets([forget = field("forget").get<bool>(),
                           every = chosen().map([&](const Scope& scope) { return is_every_card(scope); }) ==
                                   true](Targets& targets, const auto& cards) {
      return targets.clear(every ? std::nullopt : std::optional(cards), forget);
    });
  }

  Result<void> enforce() {
    return change_targets([loads = node().loads()](Targets& targets, const auto& /*cards*/) {
      targets.enforce(loads);
      return Result<void>();
    });
  }

  Result<void> get() {
    return chosen().and_then([&](const Scope& scope) {
      const Answer answer = later(1);
      // If the cards do not answer, the targets are still known.
      client()->expect_by(Clock::now() + node().query_timeout(),
                          [&keeper = node().targets(), scope](Connection& client) {
                            std::vector<TargetRow> rows = keeper.rows();
                            for (TargetRow& row : rows) row.current = {};
                            client.finish(reply_line(rows_in(rows, scope)));
                          });
      return with_rows(
          scope, [](Targets& /*targets*/) { return Result<void>(); }, answer);
    });
  }

 private:
  bool is_every_card(const Scope& scope) const {
    return !scope.named && scope.cards.size() == node().choice().watched.size();
  }

  static json rows_in(std::vector<TargetRow> rows, const Scope& scope) {
    std::erase_if(rows,
                  [&](const TargetRow& row) { return row.gpu < 0 ? scope.named : !scope.includes(row.gpu); });
    return {{"cards", rows}};
  }

  Result<void> with_rows(const Scope& scope, const TargetKeeper::Work& work, const Answer& answer) const {
    return node().targets().run(
        [work](Targets& targets) { return work(targets).map([&] { targets.look(); }); },
        [&keeper = node().targets(), scope, answer](const Result<void>& outcome) {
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
};

}  // namespace

Result<void> serve_target_request(Node& node, const json& request,
                                  const std::shared_ptr<Connection>& client) {
  static const std::map<std::string, Result<void> (TargetCall::*)()> verbs{
      {"target set", &TargetCall::set},
      {"target get", &TargetCall::get},
      {"target enforce", &TargetCall::enforce},
      {"target clear", &TargetCall::clear}};
  return dispatch(verbs, node, request, client);
}

}  // namespace wattlap
