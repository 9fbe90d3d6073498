#include "inspect/examination.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/text.hpp"
#include "device/sources.hpp"
#include "inspect/cross_check.hpp"
#include "round/counter_sum.hpp"

namespace wattlap {
namespace {

/// Long enough for any working counter to move.
constexpr Duration kTimeBetweenEdges = std::chrono::milliseconds(250);
constexpr Duration kTimeToTimeSamples = std::chrono::milliseconds(100);

/// The median of as many samples as fit in a moment.
std::optional<double> time_samples(Source& source, Sample& fullest, const PollFlag& cancel) {
  std::vector<double> times;
  const Instant deadline = Clock::now() + kTimeToTimeSamples;
  for (Sample sample; source.read_sample(sample, cancel);) {
    times.push_back(to_seconds(sample.span.length()));
    if (sample.cards.size() >= fullest.cards.size()) fullest = sample;
    if (Clock::now() >= deadline) break;
    std::this_thread::sleep_for(kTimeToTimeSamples / 10);
  }
  std::sort(times.begin(), times.end());
  return times.empty() ? std::nullopt : std::optional(times[times.size() / 2]);
}

std::optional<int> runtime_index_of(const Card& card, const std::vector<Card>& cards) {
  int index = 0;
  for (const Card& other : cards) {
    for (const Partition& partition : other.partitions) {
      if (!partition.runtime_order) return std::nullopt;
      if (partition.runtime_order < card.carrier().runtime_order) ++index;
    }
  }
  return index;
}

template <typename Value>
Value entry_for(const std::map<int, Value>& by_card, int gpu) {
  const auto found = by_card.find(gpu);
  return found == by_card.end() ? Value{} : found->second;
}

void add_card_problems(const SourceFindings& source, const std::optional<std::string>& counter_error,
                       std::vector<Problem>& problems) {
  const auto add = [&](auto lacks, std::string_view what, std::string remedy) {
    std::vector<int> cards;
    for (const CardFindings& each : source.cards) {
      if (lacks(each)) cards.push_back(each.card.number());
    }
    if (!cards.empty())
      problems.push_back(
          {fmt::format("{}: {}: {}", source.name, name_cards(cards), what), std::move(remedy)});
  };
  add([](const CardFindings& card) { return !card.sample.power_w; }, "no power reading",
      "a suspended card gives none until it is used; a virtual machine or a lone partition may never");
  const std::string needs =
      source.name == "sysfs"
          ? "they need an MI300 or newer, and Linux 6.13 or AMD's driver from ROCm 6.3"
          : "on AMD they need an MI300 or newer, ROCm 6.3 or later, and no virtual function";
  add([](const CardFindings& card) { return !card.throttle_counters_work; }, "no throttle counters",
      counter_error.value_or(source.name == "nvml" ? "this card or driver does not count violation time"
                                                   : needs));
  add([](const CardFindings& card) { return !card.energy_counter_works; }, "no energy counter",
      "nothing to mend: energy is integrated from the power samples");
  add([](const CardFindings& card) { return !card.runtime_index; },
      "the runtime's order is unknown, so masks cannot be mapped", "choose cards with --gpus");
}

SourceFindings probe(OpenSource& opened, std::vector<Problem>& problems, const PollFlag& cancel) {
  const Startup& startup = opened.startup;
  SourceFindings findings{.name = std::string(opened.source->name())};
  if (!startup.inventory.listed || !*startup.trial_sample) {
    findings.failure = startup.failure ? *startup.failure : startup.trial_sample->error().message;
    return findings;
  }
  Sample sample = **startup.trial_sample;
  findings.sample_sec = time_samples(*opened.source, sample, cancel);
  findings.node_has_limit = sample.node.limited;
  std::this_thread::sleep_until(startup.edge->span.ended + kTimeBetweenEdges);
  const Instant asked = Clock::now();
  const EdgeRead later = startup.timed_out ? EdgeRead{} : opened.source->read_edge(false, cancel);
  if (!later.counters.empty()) findings.edge_sec = to_seconds(Clock::now() - asked);

  for (const Card& card : startup.inventory.cards) {
    const int gpu = card.number();
    const auto change = CounterChange::between(entry_for(startup.edge->counters, gpu), startup.edge->span,
                                               entry_for(later.counters, gpu), later.span);
    const auto sampled = std::find_if(sample.cards.begin(), sample.cards.end(),
                                      [&](const CardSample& each) { return each.gpu == gpu; });
    findings.cards.push_back({.card = card,
                              .runtime_index = runtime_index_of(card, startup.inventory.cards),
                              .sample = sampled == sample.cards.end() ? CardSample{} : *sampled,
                              .power_cap_w = entry_for(startup.edge->slow, gpu).power_cap_w,
                              .throttle_counters_work = change.share(kPowerCause).has_value(),
                              .energy_counter_works = change.energy_uj.has_value()});
  }
  for (const Notice& notice : startup.inventory.notices)
    problems.push_back({fmt::format("{}: {}", findings.name, notice.message), ""});
  add_card_problems(findings, startup.edge->error, problems);
  return findings;
}

void check_rights(std::vector<Problem>& problems) {
  for (const char* node : {"/dev/kfd", "/dev/nvidiactl"}) {
    if (access(node, R_OK | W_OK) == 0 || errno == ENOENT) continue;
    problems.push_back(
        {fmt::format("this user may not open {}, which the vendor's tool and the runtime need", node),
         "join the group that owns it, as in 'sudo usermod -aG render,video $USER', and log in again; "
         "--source sysfs needs no rights"});
  }
}

}  // namespace

bool Examination::sources_disagree() const {
  return std::any_of(cross_checks.begin(), cross_checks.end(),
                     [](const CrossCheck& check) { return !check.differences.empty(); });
}

Result<Examination> examine(const SourceOptions& options, const std::optional<CardList>& gpus) {
  const PollFlag never;
  Examination examination;
  std::vector<OpenSource> working;
  for (const std::string_view name : kSourceNames) {
    if (options.source != "auto" && options.source != name) continue;
    OpenSource opened{make_source(name, options)};
    opened.startup = opened.source->start({.edge = true, .trial_sample = true}, never);
    SourceFindings& findings = examination.sources.emplace_back(probe(opened, examination.problems, never));
    if (findings.failure) continue;

    const auto scope = choose_cards(opened.startup.inventory, gpus, own_environment());
    if (!examination.chosen) {
      if (!scope) return failure_of(scope);
      examination.chosen = findings.name;
      for (const Notice& notice : scope->notices) examination.problems.push_back({notice.message, ""});
    }
    for (CardFindings& each : findings.cards) {
      each.in_scope = scope && scope->includes(each.card.number());
    }
    working.push_back(std::move(opened));
  }
  for (std::size_t first = 0; first < working.size(); ++first) {
    for (std::size_t second = first + 1; second < working.size(); ++second) {
      if (auto check = cross_check(working[first], working[second]))
        examination.cross_checks.push_back(std::move(*check));
    }
  }
  check_rights(examination.problems);
  return examination;
}

}  // namespace wattlap
