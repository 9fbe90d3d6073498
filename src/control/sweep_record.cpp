#include "control/sweep_record.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/file.hpp"
#include "base/json_text.hpp"
#include "base/output_file.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "device/masks.hpp"
#include "guardian/json.hpp"
#include "launch/provenance.hpp"

namespace wattlap {
namespace {

constexpr int kSweepFormat = 1;

std::string record_path(const SweepOptions& options) {
  return expand_path(options.folder) + "/sweep.json";
}

/// A secret is replaced by a digest, which still tells whether it is the same.
nlohmann::json recorded(const std::vector<std::string>& words) {
  const auto digest = digest_if_secret(words);
  return digest ? nlohmann::json{{"masked", without_secrets(words)}, {"digest", *digest}}
                : nlohmann::json(words);
}

/// Release 0.1 recorded these as they were typed.
void mask_old_record(nlohmann::json& experiment) {
  const auto mask = [](nlohmann::json& words) {
    if (words.is_array() && std::all_of(words.begin(), words.end(), std::mem_fn(&nlohmann::json::is_string)))
      words = recorded(words.get<std::vector<std::string>>());
  };
  mask(experiment["command"]);
  if (nlohmann::json& markers = experiment["set of markers"]; markers.is_array() && !markers.empty())
    mask(markers[0]);
  if (nlohmann::json& label = experiment["label"]; label.is_string())
    label = normalized(without_secrets(label.get<std::string>()));
}

/// Error messages show these keys as they are.
nlohmann::json experiment_of(const SweepOptions& options) {
  const RunOptions& round = options.round;
  std::vector<std::string> markers;
  for (const Pattern& pattern : round.markers.patterns)
    markers.push_back(pattern.name + (pattern.window_name ? ':' + *pattern.window_name : "") + '=' +
                      pattern.text);
  for (const StatedWork& stated : round.markers.stated_work)
    markers.push_back(fmt::format("{}:{}={}", stated.window_name.value_or(""), stated.kind, stated.amount));
  std::set<std::string> params;
  for (const ParamAxis& axis : options.params) params.insert(axis.name);

  const auto& governor = options.control.governor;
  nlohmann::json experiment{
      {"command", recorded(round.command)},
      {"label", round.recording.label},
      {"host", host_name()},
      {"set of cards", round.cards.gpus ? nlohmann::json(round.cards.gpus->text())
                                        : nlohmann::json(masks_in(own_environment()))},
      {"duration", to_seconds(round.duration.value_or(Duration{}))},
      {"set of markers", {recorded(markers), round.markers.work_file, round.recording.require_marks}},
      {"setting", options.request_for({})},

      {"setting of the governor",
       governor ? nlohmann::json{governor->phi.value_or(kDefaultPhi), governor->efficient_mhz}
                : nlohmann::json()}};
  if (!params.empty()) experiment["set of params"] = params;
  if (!options.hooks.setup.empty()) experiment["--setup"] = recorded(options.hooks.setup);
  if (!options.hooks.prepare.empty()) experiment["--prepare"] = recorded(options.hooks.prepare);
  // As it will read back: bytes that are not UTF-8 do not survive the file.
  return nlohmann::json::parse(json_line(experiment));
}

}  // namespace

Result<void> record_experiment(const SweepOptions& options) {
  const nlohmann::json record{{"format", kSweepFormat}, {"experiment", experiment_of(options)}};
  return OutputFile::prepare(record_path(options)).and_then([&](const OutputFile& file) {
    return file.write(record.dump(2) + '\n');
  });
}

Result<void> check_same_experiment(const SweepOptions& options) {
  const std::string folder = expand_path(options.folder);
  const std::vector<std::string> names = list_folder(folder);
  const auto is_report = [](const std::string& name) {
    return name.starts_with("gpu_power") && name.ends_with(".json");
  };
  if (std::none_of(names.begin(), names.end(), is_report)) return {};

  nlohmann::json record;
  const auto read = read_file(record_path(options), 16 * kMebibyte).and_then([&](const std::string& text) {
    return parse_json(text, record);
  });
  if (!read || !record.contains("experiment") || !record["experiment"].is_object())
    return fail("'{}' has reports, but no sweep.json that says whose; choose another --output-dir", folder);
  mask_old_record(record["experiment"]);
  nlohmann::json experiment = experiment_of(options);
  for (const auto& each : record["experiment"].items()) experiment.emplace(each.key(), nullptr);
  for (const auto& each : experiment.items()) {
    if (record["experiment"][each.key()] != each.value())
      return fail(
          "the sweep in '{}' was recorded with another {}; give the same, or choose another --output-dir",
          folder, each.key());
  }
  return {};
}

}  // namespace wattlap
