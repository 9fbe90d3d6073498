#include "render/doctor_view.hpp"

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "guardian/request.hpp"
#include "render/table.hpp"
#include "report/wording.hpp"

namespace wattlap {
namespace {

const char* yes_or_no(bool flag) {
  return flag ? "yes" : "no";
}

std::string read_cost(Figure seconds) {
  if (!seconds) return std::string(wording::kUnread);
  return *seconds < 0.1 ? fmt::format("{:.2g} ms", *seconds * 1e3) : wording::seconds(seconds);
}

std::optional<std::string> address_of(const Card& card) {
  return card.carrier().address ? std::optional(card.carrier().address->text()) : std::nullopt;
}

std::string ranges_text(const SourceFindings& source) {
  std::map<std::string, std::vector<int>> cards_by_text;
  for (const CardFindings& each : source.cards) {
    const auto range = [](const std::optional<Range>& known, const char* unit) {
      return known ? describe(*known, unit) : "has no range that can be read";
    };
    cards_by_text[fmt::format("--power-cap {}; --sclk-limit {}", range(each.power_cap_range_w, "W"),
                              range(each.sclk_range_mhz, "MHz"))]
        .push_back(each.card.number());
  }
  std::string text;
  for (const auto& [ranges, cards] : cards_by_text)
    text += fmt::format("With root, on {}: {}\n", name_cards(cards), ranges);
  return text;
}

std::string source_text(const SourceFindings& source) {
  using Align = Table::Align;
  if (source.failure)
    return printable(fmt::format("{}: not usable: {}", source.name, *source.failure)) + '\n';
  Table table{.columns = {{"GPU"},
                          {std::string(source.backend->vendor->runtime)},
                          {"Address", Align::left},
                          {"Name", Align::left},
                          {"In scope", Align::left},
                          {"Cap"},
                          {"Power"},
                          {"Clock limit"},
                          {"Throttle counters", Align::left},
                          {"Energy counter", Align::left}}};
  for (const CardFindings& each : source.cards) {
    table.rows.push_back({std::to_string(each.card.number()),
                          each.runtime_index ? std::to_string(*each.runtime_index) : "?",
                          address_of(each.card).value_or("?"), each.card.name.value_or("?"),
                          yes_or_no(each.in_scope), wording::watts(each.power_cap_w),
                          wording::watts(each.sample.power_w), wording::megahertz(each.sample.sclk.limit_mhz),
                          yes_or_no(each.throttle_counters_work), yes_or_no(each.energy_counter_works)});
  }
  return fmt::format("{}: {}; a sample takes {}, and a window's edge {}{}\n{}{}", source.name,
                     counted(source.cards.size(), "card"), read_cost(source.sample_sec),
                     read_cost(source.edge_sec),
                     source.node_has_limit ? "; the node has a power limit of its own" : "", to_text(table),
                     ranges_text(source));
}

std::string cross_check_text(const CrossCheck& check) {
  const std::string pair = fmt::format("{} and {}", check.first, check.second);
  if (check.differences.empty() && !check.one_sided.empty())
    return fmt::format("{} could be compared only in part, with no difference in {}:\n  {}\n", pair,
                       counted(check.values_compared, "value"), join(check.one_sided, "\n  "));
  if (check.values_compared == 0 && check.differences.empty())
    return pair + " gave no value in common to compare.\n";
  if (check.differences.empty())
    return fmt::format("{} agree on all {}.\n", pair, counted(check.values_compared, "value"));
  return fmt::format("{} DISAGREE; please report this, with --bundle:\n  {}\n", pair,
                     join(check.differences, "\n  "));
}

void write_card_findings(JsonWriter& json, const CardFindings& each) {
  const auto object = json.object();
  json.key("gpu").value(each.card.number());
  json.key("runtime_index").value(each.runtime_index);
  json.key("bdf").value(address_of(each.card));
  json.key("uuid").value(each.card.carrier().uuid);
  json.key("name").value(each.card.name);
  json.key("in_scope").value(each.in_scope);
  json.key("power_cap_w").value(each.power_cap_w);
  json.key("power_w").value(each.sample.power_w);
  json.key("sclk_max_mhz").value(each.sample.sclk.limit_mhz);
  for (const auto& [name, range] :
       {std::pair{"power_cap_range_w", each.power_cap_range_w}, {"sclk_range_mhz", each.sclk_range_mhz}})
    json.key(name).value(range ? std::optional(std::vector<Figure>{range->least, range->most})
                               : std::nullopt);
  json.key("throttle_counters").value(each.throttle_counters_work);
  json.key("energy_counter").value(each.energy_counter_works);
}

void write_source_findings(JsonWriter& json, const SourceFindings& source) {
  const auto object = json.object();
  json.key("name").value(source.name);
  json.key("usable").value(!source.failure);
  json.key("reason").value(source.failure);
  json.key("sample_sec").value(source.sample_sec);
  json.key("edge_sec").value(source.edge_sec);
  json.key("node_has_limit").value(source.node_has_limit);
  const auto cards = json.key("cards").array();
  for (const CardFindings& each : source.cards) write_card_findings(json, each);
}

}  // namespace

std::string doctor_text(const Examination& examination) {
  std::vector<std::string> parts;
  parts.reserve(examination.sources.size() + 4);
  for (const SourceFindings& source : examination.sources) parts.push_back(source_text(source));
  std::string agreement;
  for (const CrossCheck& check : examination.cross_checks) agreement += cross_check_text(check);
  std::string problems;
  for (const Problem& problem : examination.problems) {
    problems += fmt::format("- {}\n{}", printable(problem.what),
                            problem.remedy.empty() ? "" : "  " + printable(problem.remedy) + '\n');
  }
  parts.push_back(fmt::format(
      "CPU energy: {}\nCPU counters: {}\n", printable(examination.why_no_rapl.value_or("RAPL can be read")),
      printable(examination.why_no_cpu_counters.value_or("each core's can be read"))));
  if (!agreement.empty()) parts.push_back(agreement);
  if (!problems.empty()) parts.push_back(problems);
  parts.push_back(examination.reads_a_card()
                      ? fmt::format("A round here is read through {}.\n", *examination.chosen)
                      : "No source can read a card here.\n");
  return join(parts, "\n");
}

std::string doctor_json(const Examination& examination) {
  JsonWriter json;
  {
    const auto object = json.object();
    json.key("source").value(examination.chosen);
    {
      const auto sources = json.key("sources").array();
      for (const SourceFindings& source : examination.sources) write_source_findings(json, source);
    }
    {
      const auto checks = json.key("cross_checks").array();
      for (const CrossCheck& check : examination.cross_checks) {
        const auto entry = json.object();
        json.key("sources").value(std::vector{check.first, check.second});
        json.key("agree").value((check.values_compared > 0 && check.one_sided.empty()) ||
                                        !check.differences.empty()
                                    ? std::optional(check.differences.empty())
                                    : std::nullopt);
        json.key("values_compared").value(check.values_compared);
        json.key("differences").value(check.differences);
        json.key("one_sided").value(check.one_sided);
      }
    }
    for (const auto& [name, why_not] : {std::pair{"cpu_energy", examination.why_no_rapl},
                                        {"cpu_counters", examination.why_no_cpu_counters}}) {
      const auto entry = json.key(name).object();
      json.key("usable").value(!why_not);
      json.key("reason").value(why_not);
    }
    const auto problems = json.key("problems").array();
    for (const Problem& problem : examination.problems) {
      const auto entry = json.object();
      json.key("message").value(problem.what);
      json.key("remedy").value(problem.remedy.empty() ? std::nullopt : std::optional(problem.remedy));
    }
  }
  return json.take();
}

}  // namespace wattlap
