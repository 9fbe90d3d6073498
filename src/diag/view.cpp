#include "diag/view.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "render/document.hpp"
#include "render/junit.hpp"

namespace wattlap::diag {
namespace {

std::string summing_up(const Diagnosis& diagnosis) {
  if (diagnosis.not_run) return fmt::format("Not tested, which is no pass: {}.", *diagnosis.not_run);
  const std::string counts =
      fmt::format("{} passed, {} warned, {} failed, {} skipped", diagnosis.count(Grade::pass),
                  diagnosis.count(Grade::warn), diagnosis.count(Grade::fail), diagnosis.count(Grade::skip));
  const Grade grade = diagnosis.grade();
  if (grade == Grade::skip)
    return fmt::format("Not tested, which is no pass: every test of level {} was skipped ({}).",
                       diagnosis.level, counts);
  if (grade == Grade::fail) return fmt::format("Level {} failed: {}.", diagnosis.level, counts);
  return fmt::format("Level {} found no failure: {}.", diagnosis.level, counts);
}

}  // namespace

std::string diagnosis_text(const Diagnosis& diagnosis) {
  using Align = Table::Align;
  Document document{
      .verdict = {summing_up(diagnosis)},
      .table = {
          .columns = {{"Result", Align::left}, {"Test", Align::left}, {"Card"}, {"Finding", Align::left}}}};
  document.table.rows.reserve(diagnosis.findings.size());
  for (const Finding& finding : diagnosis.findings) {
    // Capitals make the rows that need a look stand out without colour.
    std::string result(name_of(finding.outcome.grade));
    if (finding.outcome.grade >= Grade::warn) result = finding.outcome.grade == Grade::fail ? "FAIL" : "WARN";
    document.table.rows.push_back(
        {result, finding.name, finding.gpu ? std::to_string(*finding.gpu) : "all", finding.outcome.message});
  }
  return to_text(document);
}

std::string diagnosis_json(const Diagnosis& diagnosis) {
  JsonWriter json;
  {
    const auto object = json.object();
    json.key("status").value(name_of(diagnosis.grade()));
    json.key("level").value(diagnosis.level);
    json.key("source").value(diagnosis.source);
    json.key("message").value(summing_up(diagnosis));
    const auto tests = json.key("tests").array();
    for (const Finding& finding : diagnosis.findings) {
      const auto entry = json.object();
      json.key("name").value(finding.name);
      json.key("level").value(finding.level);
      json.key("gpu").value(finding.gpu);
      json.key("status").value(name_of(finding.outcome.grade));
      json.key("message").value(finding.outcome.message);
      const auto figures = json.key("figures").one_line_object();
      for (const auto& [name, value] : finding.outcome.figures) {
        // Counts must read as integers.
        const bool whole = std::abs(value) < 0x1p53 && value == std::floor(value);
        whole ? json.key(name).value(static_cast<std::int64_t>(value)) : json.key(name).value(value);
      }
    }
  }
  return json.take();
}

std::string diagnosis_junit(const Diagnosis& diagnosis) {
  using Verdict = JunitCase::Outcome;
  std::vector<JunitCase> cases;
  for (const Finding& finding : diagnosis.findings) {
    const Grade grade = finding.outcome.grade;
    const Verdict unless_failed = grade == Grade::skip ? Verdict::skipped : Verdict::passed;
    cases.push_back({fmt::format("level {}", finding.level),
                     finding.gpu ? fmt::format("{}, card {}", finding.name, *finding.gpu) : finding.name,
                     grade == Grade::fail ? Verdict::failure : unless_failed,
                     (grade == Grade::warn ? "warning: " : "") + finding.outcome.message});
  }
  if (diagnosis.grade() == Grade::skip)
    cases.push_back(
        {fmt::format("level {}", diagnosis.level), "tested", Verdict::error, summing_up(diagnosis)});
  return to_junit("wattlap diag", cases);
}

}  // namespace wattlap::diag
