#include "device/witnessed_source.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "device/amdgpu/backend.hpp"
#include "device/amdsmi/source.hpp"
#include "device/amdsmi/witness.hpp"

namespace wattlap {
namespace {

constexpr Duration kLongestWaitForWitness = std::chrono::seconds(5);

/// A card that is suspended gives nothing either way.
bool has_known_tables(const Startup& startup) {
  const Result<Sample>& sample = startup.trial_sample.value();
  if (!startup.inventory.listed || !sample) return false;
  const auto gave_table = [&](const CardSample& card) {
    return !card.has_telemetry() ||
           std::any_of(sample->counters.begin(), sample->counters.end(),
                       [&](auto& each) { return each.first == card.gpu && each.second.power_w; });
  };
  return std::all_of(sample->cards.begin(), sample->cards.end(), gave_table) &&
         std::none_of(sample->failures.begin(), sample->failures.end(),
                      [](const CardFailure& failure) { return failure.may_be_sound; });
}

class WitnessedSource final : public Source {
 public:
  WitnessedSource(std::unique_ptr<Source> table, const SourceOptions& options, std::vector<Card> cards)
      : table_(std::move(table)),
        tool_(amdsmi::make_source(options)),
        cards_(std::move(cards)),
        witness_(options, cards_, [this](const PollFlag& cancel) { switch_to_tool(cancel); }) {}

  const amdsmi::Witness& witness() const { return witness_; }

  const Backend& backend() const override { return (switched_ ? tool_ : table_)->backend(); }
  std::string_view name() const override { return (generation() > 0 ? tool_ : table_)->name(); }
  int generation() const override { return witness_.witness_result().difference ? 1 : 0; }
  std::optional<WitnessResult> witness_result() const override { return witness_.witness_result(); }

  Startup start(StartupNeeds needs, const PollFlag& cancel) override { return table_->start(needs, cancel); }
  bool sample_counters_too() override { return table_->sample_counters_too(); }
  UnguardedRead unguarded_read() override { return table_->unguarded_read(); }

  Result<void> read_sample(Sample& sample, const PollFlag& cancel) override {
    if (!switched_) return table_->read_sample(sample, cancel);
    sample = {.generation = 1};
    auto outcome = tool_->read_sample(sample, cancel);
    std::erase_if(sample.cards, [&](const CardSample& card) { return !numbers_.contains(card.gpu); });
    for (CardSample& card : sample.cards) card.gpu = numbers_.at(card.gpu);
    return outcome;
  }

  EdgeRead read_edge(bool opening, const PollFlag& cancel) override {
    if (!switched_) return table_->read_edge(opening, cancel);
    EdgeRead edge = tool_->read_edge(opening, cancel);
    edge.generation = 1;
    renumber(edge.counters);
    renumber(edge.slow);
    return edge;
  }

  /// Processes and error counts come from other files than the table.
  Status read_status(bool with_errors, const PollFlag& cancel) override {
    return table_->read_status(with_errors, cancel);
  }

 private:
  /// The round goes on with the numbers that it began with, whatever amd-smi calls the cards.
  void switch_to_tool(const PollFlag& cancel) {
    const Inventory theirs = tool_->start({}, cancel).inventory;
    for (const Card& card : cards_) {
      const auto same = std::find_if(theirs.cards.begin(), theirs.cards.end(), [&](const Card& other) {
        return other.carrier().address == card.carrier().address;
      });
      if (same != theirs.cards.end()) numbers_[same->number()] = card.number();
    }
    switched_ = true;
  }

  template <typename Value>
  void renumber(std::map<int, Value>& by_card) const {
    for (auto& [theirs, value] : std::exchange(by_card, {})) {
      if (numbers_.contains(theirs)) by_card[numbers_.at(theirs)] = std::move(value);
    }
  }

  std::unique_ptr<Source> table_;
  std::unique_ptr<Source> tool_;
  std::vector<Card> cards_;
  std::map<int, int> numbers_;  ///< Ours, by amd-smi's. Filled before `switched_` is set.
  std::atomic<bool> switched_ = false;
  amdsmi::Witness witness_;
};

}  // namespace

std::optional<OpenSource> open_witnessed_table(const SourceOptions& options, const StartupNeeds& needs,
                                               const PollFlag& cancel, std::vector<Notice>& notices) {
  OpenSource table{amdgpu::backend().make_source(options)};
  StartupNeeds with_sample = needs;
  with_sample.trial_sample = true;
  table.startup = table.source->start(with_sample, cancel);
  // amd-smi would block in the same driver, and cost the command a second timeout.
  if (table.startup.timed_out && table.startup.inventory.listed) return table;
  if (!has_known_tables(table.startup)) return std::nullopt;
  if (needs.witness == StartupNeeds::Witness::none) return table;

  const Inventory& inventory = table.startup.inventory;
  const auto chosen = needs.choose ? needs.choose(inventory) : std::nullopt;
  auto source =
      std::make_unique<WitnessedSource>(std::move(table.source), options, chosen.value_or(inventory.cards));
  if (needs.witness == StartupNeeds::Witness::first) {
    std::array<pollfd, 2> watched{
        {{source->witness().has_result().fd(), POLLIN, 0}, {cancel.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(),
         poll_timeout_ms(Clock::now() + std::min(options.query_timeout, kLongestWaitForWitness)));
    if (const auto notice = source->witness().witness_result().notice()) {
      notices.push_back(*notice);
      return std::nullopt;
    }
  }
  return OpenSource{std::move(source), std::move(table.startup)};
}

}  // namespace wattlap
