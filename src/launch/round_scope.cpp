#include "launch/round_scope.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wattlap {
namespace {

void widen(Scope& scope, const Scope& other) {
  for (const Card& card : other.cards) {
    const auto same = [&](const Card& known) { return known.number() == card.number(); };
    if (std::none_of(scope.cards.begin(), scope.cards.end(), same)) scope.cards.push_back(card);
  }
  const bool bounded = (scope.serving_at_most || !scope.open_ended) && other.serving_at_most;
  scope.serving_at_most =
      bounded ? std::optional(scope.serving_at_most.value_or(0) + *other.serving_at_most) : std::nullopt;
  scope.open_ended = scope.open_ended || other.open_ended;
  if (!scope.cards.empty())
    std::erase_if(scope.notices, [](const Notice& notice) { return notice.code == Warn::no_card_in_scope; });
}

/// Slurm can confine each task to its own cards, and then ours cannot see the others'. They go into
/// the scope all the same, as cards that never answer, so that no total leaves them out.
void add_hidden_cards(const std::vector<Environment>& tasks, const Inventory& inventory, Scope& scope) {
  std::set<std::string> allocated;
  for (const Environment& task : tasks) {
    const std::string list = variable("SLURM_STEP_GPUS", task).value_or("");
    for (const std::string_view gpu : split(list, ',')) allocated.emplace(gpu);
  }
  allocated.erase("");
  std::size_t seen = 0;
  int next_number = 0;
  for (const Card& card : inventory.cards) {
    seen += card.partitions.size();
    next_number = std::max(next_number, card.partitions.back().number + 1);
  }
  if (!inventory.listed || allocated.size() <= seen) return;
  for (std::size_t hidden = seen; hidden < allocated.size(); ++hidden)
    scope.cards.push_back({.partitions = {{.number = next_number++}}});
  scope.notices.push_back(
      {Warn::cards_hidden, std::nullopt,
       fmt::format("this node's tasks have {}, but local rank 0 may see only {}; run with --gpu-bind=none",
                   counted(allocated.size(), "GPU"), seen)});
}

}  // namespace

Result<Scope> scope_of_round(const CardOptions& options, const Inventory& inventory,
                             const std::vector<Environment>& other_tasks) {
  // The masks that matter are those of the process that does the work.
  std::vector<Environment> tasks{
      (options.pid ? environment_of(*options.pid) : std::nullopt).value_or(own_environment())};
  auto scope = choose_cards(inventory, options.gpus, tasks.front());
  if (!scope) return scope;
  if (!other_tasks.empty() && !scope->named) {
    for (const Environment& task : other_tasks)
      widen(*scope, choose_cards(inventory, options.gpus, task).value());
    tasks.insert(tasks.end(), other_tasks.begin(), other_tasks.end());
    add_hidden_cards(tasks, inventory, *scope);
  }
  scope->notices.insert(scope->notices.begin(), inventory.notices.begin(), inventory.notices.end());
  return scope;
}

}  // namespace wattlap
