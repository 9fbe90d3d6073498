#include "cli/round_options.hpp"

#include "base/numbers.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "cli/card_options.hpp"
#include "cli/config_file.hpp"

namespace wattlap::cli {
namespace {

Result<pid_t> parse_pid(const std::string& text) {
  const auto pid = parse_integer<pid_t>(text);
  if (!(pid > 0)) return fail("'{}' is not a process id", text);
  return *pid;
}

Result<std::string> parse_label(const std::string& text) {
  return normalized(without_secrets(text));
}

std::vector<Option> marker_options(MarkerOptions& markers) {
  using Kind = Pattern::Kind;
  const auto add = [&markers](Kind kind) {
    return [&markers, kind](const std::string& text) {
      return Pattern::parse(kind, text).map([&](const Pattern& pattern) {
        markers.patterns.push_back(pattern);
      });
    };
  };
  const auto add_log = [&markers](const std::string& glob) -> Result<void> {
    markers.logs.push_back(glob);
    return {};
  };
  return {
      {"--preset", "NAME",
       "Markers and counts for vllm, sglang, aiperf, llama-bench or mlperf; or a TOML file",
       [](const std::string&) { return Result<void>(); }, "", preset_names()},
      repeatable_option("--on", "PHASE=REGEX",
                        "Enter a phase at a line of output. measured:NAME names the window",
                        add(Kind::phase)),
      repeatable_option("--log", "GLOB", "Also match the lines of these files", add_log),
      repeatable_option("--work", "NAME=REGEX", "Add up the numbers that its group catches; or NAME=COUNT",
                        [&markers](const std::string& text) { return markers.add_work(text); }),
      {"--work-times", "REGEX", "Multiply each count by the number that this last caught", add(Kind::times)},
      {"--work-file", "FILE", "Take work and latencies from vLLM's, SGLang's or AIPerf's result file",
       store(markers.work_file)},
      repeatable_option("--latency", "REGEX", "Its last group is milliseconds; the others name them",
                        add(Kind::latency)),
      {"--duration-from", "REGEX", "Trim the window to the seconds that its group catches",
       add(Kind::duration)},
      {"--start-delay", "DURATION", "By how much the marker for measured comes early",
       store(markers.start_delay, parse_wait)}};
}

}  // namespace

std::vector<Option> recording_options(RecordingOptions& round) {
  const auto add_tag = [&round](const std::string& text) {
    return parse_assignment(text, "KEY=VALUE").map([&](const auto& tag) {
      round.tags[tag.first] = normalized(value_without_secrets(tag.first, tag.second));
    });
  };
  return {
      {"--label", "TEXT", "A name for the round, kept in the report", store(round.label, parse_label)},
      repeatable_option("--tag", "KEY=VALUE", "Kept in the report", add_tag),
      {"--throttle-threshold", "FRACTION", "The share from which a card counts as throttled. Default: 10%",
       store(round.throttle_threshold, parse_fraction)},
      switch_option("--require-marks", "Start in boot, and measure only what is marked", round.require_marks),
  };
}

Option param_option(RecordingOptions& round) {
  return repeatable_option(
      "--param", "NAME=VALUE", "A setting of the benchmark's, such as its concurrency, to compare rounds by",
      [&round](const std::string& text) {
        return parse_assignment(text, "NAME=VALUE").map([&](const auto& param) {
          round.params[param.first] = normalized(value_without_secrets(param.first, param.second));
        });
      });
}

std::vector<Option> round_options(RunOptions& round, bool& quiet, const DaemonSocket& socket) {
  std::vector<Option> options{
      {"-o,--output", "FILE", "The report. %h is the host name. Default: gpu_power.json",
       store(round.output.report)},
      {"--samples", "FILE", "Also stream every sample, of every phase, to a CSV file",
       store(round.output.samples)},
      {"--interval", "DURATION", "Time between samples. Default: 100ms; through amd-smi alone, 2s",
       store(round.interval, parse_duration)},
      switch_option("--strict", "Refuse to start when no card can be read", round.strict),
      {"--duration", "DURATION", "Record for this long, with no command",
       store(round.duration, parse_duration)},
      {"--pid", "PID", "Record until this process ends, with no command", store(round.cards.pid, parse_pid)},
      {"--checkpoint-interval", "DURATION", "How often the report is saved meanwhile. Default: 30s",
       store(round.output.checkpoint_interval, parse_duration)},
      switch_option("-q,--quiet", "Print only warnings", quiet),
  };
  return joined(
      joined(joined(std::move(options), recording_options(round.recording)), marker_options(round.markers)),
      card_options(round.cards.source, round.cards.gpus, socket));
}

Result<void> set_command(RunOptions& options, const std::vector<std::string>& command) {
  options.command = command;
  const bool attached = options.duration || options.cards.pid;
  if (command.empty() && !attached)
    return fail("nothing to record; give a command after --, or --duration or --pid");
  if (!command.empty() && attached) {
    return fail(
        "--duration and --pid take the place of a command; to limit a command's time, wrap it in 'timeout'");
  }
  if (!options.markers.logs.empty() && options.markers.patterns.empty())
    return fail("--log needs --on, --work or --preset, to say what to look for");
  return {};
}

}  // namespace wattlap::cli
