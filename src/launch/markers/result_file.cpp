#include "launch/markers/result_file.hpp"

#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace wattlap {
namespace {

constexpr std::size_t kLargestResultFile = 256 * kMebibyte;

Result<std::string> read_results_text(const std::string& path) {
  if (!is_regular_file(path)) return fail("it is missing, or not a plain file");
  return read_text_file(path, kLargestResultFile);
}

/// Cuts the text into its top-level values, and turns Python's bare Infinity and NaN into null.
std::vector<std::string> top_level_values(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const std::string_view rest = in_string ? "" : text.substr(at);
    if (rest.starts_with("NaN") || rest.starts_with("Infinity") || rest.starts_with("-Infinity")) {
      values.back() += "null";
      at = c == 'N' ? at + 2 : text.find('y', at);
      continue;
    }
    values.back() += c;
    if (in_string && c == '\\' && at + 1 < text.size()) values.back() += text[++at];
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '{' || c == '[')) ++depth;
    if (!in_string && (c == '}' || c == ']') && --depth == 0) values.emplace_back();
  }
  if (values.size() > 1 && trim(values.back()).empty()) values.pop_back();
  return values;
}

bool is_latency_key(std::string_view key) {
  const bool percentile = key.size() > 1 && key[0] == 'p' && key[1] >= '0' && key[1] <= '9';
  return key.ends_with("_ms") && (percentile || key.starts_with("mean_") || key.starts_with("median_"));
}

Result<void> add_record(const nlohmann::json& record, ClientResults& results) {
  const std::map<std::string_view, const char*> kinds{{"total_input_tokens", "input_tokens"},
                                                      {"total_output_tokens", "output_tokens"},
                                                      {"completed", "requests"}};
  ClientRun& run = results.runs.emplace_back();
  for (auto member = record.begin(); record.is_object() && member != record.end(); ++member) {
    const std::string& key = member.key();
    const bool sound = member->is_number() && *member >= 0 && *member < 1e18;
    if (kinds.contains(key) && !sound) return fail("{} is not a count", key);
    if (!sound) continue;
    const auto value = member->get<double>();
    if (kinds.contains(key)) run.counts.work[kinds.at(key)] += value;
    if (key == "duration" && value < 1e9) run.duration_sec = value;
    if (key == "failed") results.failed_requests += value;
    if (is_latency_key(key)) run.counts.note_latency(key.substr(0, key.size() - 3), value);
  }
  if (run.counts.work.empty())
    return fail("it has none of total_input_tokens, total_output_tokens and completed");
  return {};
}

}  // namespace

Result<ClientResults> parse_client_results(std::string text) {
  ClientResults results;
  for (const std::string& value : top_level_values(std::exchange(text, {}))) {
    nlohmann::json record;
    const auto added = parse_json(value, record).and_then([&] { return add_record(record, results); });
    if (!added) return failure_of(added);
  }
  return results;
}

ResultFile::ResultFile(std::string path) : path_(std::move(path)) {
  const auto old = read_results_text(path_);
  if (!old) return;
  old_size_ = old->size();
  old_hash_ = std::hash<std::string_view>{}(*old);
}

Result<ClientResults> ResultFile::read() const {
  auto results = read_results_text(path_).and_then([&](std::string text) -> Result<ClientResults> {
    const bool starts_as_before =
        std::hash<std::string_view>{}(std::string_view(text).substr(0, old_size_)) == old_hash_;
    if (starts_as_before && text.size() > old_size_) return parse_client_results(text.substr(old_size_));
    // No two runs have the same timings, so the same bytes are the same run, whatever the file's date.
    if (starts_as_before) return fail("it was left by an earlier round");
    return parse_client_results(std::move(text));
  });
  if (!results) return fail("{}: {}", path_, results.error().message);
  return results;
}

}  // namespace wattlap
