
#include <memory>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/output_file.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/card_options.hpp"
#include "cli/commands.hpp"
#include "cli/result_output.hpp"
#include "diag/diagnosis.hpp"
#include "diag/stress_command.hpp"
#include "diag/view.hpp"
#include "launch/signals.hpp"

namespace wattlap::cli {
namespace {

struct DiagSettings {
  diag::Options options;
  std::optional<std::string> junit;
  bool json = false;
  bool quiet = false;
};

Result<int> parse_diag_level(const std::string& text) {
  if (text != "1" && text != "2" && text != "3") return fail("'{}' is not 1, 2 or 3", text);
  return text.front() - '0';
}

Result<std::uint64_t> parse_memory_size(const std::string& text) {
  const std::string lower = to_lower(text);
  const std::size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  const std::map<std::string, double> units{{"", 1},         {"k", 0x1p10}, {"kib", 0x1p10}, {"m", 0x1p20},
                                            {"mib", 0x1p20}, {"g", 0x1p30}, {"gib", 0x1p30}};
  const auto unit = units.find(lower.substr(digits));
  const double bytes =
      unit == units.end() ? 0 : unit->second * parse_number(lower.substr(0, digits)).value_or(0);
  if (bytes < 0x1p20 || bytes > 0x1p50)
    return fail("'{}' is not a size of 1MiB or more, such as 512MiB or 8GiB", text);
  return static_cast<std::uint64_t>(bytes);
}

Result<std::uint64_t> parse_matrix_size(const std::string& text) {
  const std::uint64_t size = parse_integer<std::uint64_t>(text).value_or(0);
  if (size < 64 || size > 16384 || size % 64 != 0)
    return fail("'{}' is not a multiple of 64, up to 16384", text);
  return size;
}

Result<std::size_t> parse_opencl_device(const std::string& text) {
  const auto index = parse_integer<std::size_t>(text);
  if (!index) return fail("'{}' is not a device's number, counted from 0", text);
  return *index;
}

Result<diag::Diagnosis> diagnose_until_stopped(const diag::Options& options) {
  const SignalInbox signals;
  Result<diag::Diagnosis> diagnosis;
  const auto test = [&](const PollFlag& cancel) { diagnosis = diag::diagnose(options, cancel); };
  // Ctrl-Z is let pass: the loads would run on with nobody to hold them to their deadline.
  if (const auto signal = signals.listen_during(test, false)) {
    log::warning(signal_name(*signal) + " came, so the tests were stopped, and there is no result");
    die_by_signal(*signal);
  }
  return diagnosis;
}

/// An earlier run's passes must not be left standing by a run that is killed.
Result<OutputFile> prepare_diag_junit(const std::string& path, const DiagSettings& settings) {
  auto file = OutputFile::prepare(path);
  if (!file || !file->replaceable()) return file;
  const auto written = file->write(
      diag::diagnosis_junit({.level = settings.options.level, .not_run = "wattlap diag did not finish"}));
  if (!written) return failure_of(written);
  return file;
}

Result<int> run_diag(const DiagSettings& settings) {
  const diag::Options& options = settings.options;
  if (options.level < 3 && !options.stress_command.empty()) return fail("--stress-command needs --level 3");
  if (options.level < 3 && options.target_power_w) return fail("--target-power needs --level 3");
  log::set_quiet(settings.quiet);
  std::optional<OutputFile> junit;
  if (settings.junit) {
    auto prepared = prepare_diag_junit(*settings.junit, settings);
    if (!prepared) return failure_of(prepared);
    junit = std::move(*prepared);
  }
  const auto diagnosis = diagnose_until_stopped(options);
  if (!diagnosis) return failure_of(diagnosis);
  const auto printed =
      print_result(settings.json ? diag::diagnosis_json(*diagnosis) : diag::diagnosis_text(*diagnosis));
  if (const auto saved = junit ? junit->write(diag::diagnosis_junit(*diagnosis)) : Result<void>(); !saved)
    return failure_of(saved);
  if (!printed) return failure_of(printed);
  if (diagnosis->grade() == diag::Grade::skip) return kNotJudged;
  return diagnosis->grade() == diag::Grade::fail ? kFailed : kDone;
}

std::vector<Option> diag_options(DiagSettings& settings) {
  diag::Options& options = settings.options;
  return {{"--level", "1|2|3", "1: software. 2: also memory and copies. 3: also sustained loads. Default: 1",
           store(options.level, parse_diag_level)},
          switch_option("--json", "Print one JSON document", settings.json),
          {"--junit", "FILE", "Also write the tests as JUnit XML", store(settings.junit)},
          switch_option("-q,--quiet", "Print no progress", settings.quiet),
          switch_option("--force", "Load a card even if another process is using it", options.force),
          {"--memory", "SIZE", "The most memory to test on a card. Default: 90% of what is free",
           store(options.memory_bytes, parse_memory_size)},
          {"--duration", "DURATION", "Of each load of level 3. Default: 60s",
           store(options.duration, parse_duration)},
          {"--matrix-size", "N", "The side of the matrices. Default: 8192",
           store(options.matrix_size, parse_matrix_size)},
          {"--target-power", "WATTS", "A card's peak must reach 75% of this. Default: its cap",
           store(options.target_power_w, [](const std::string& text) { return parse_quantity(text, "W"); })},
          {"--stress-command", "CMD", "Run this in place of level 3's loads, with no shell",
           store(options.stress_command, split_command)},
          {"--load-timeout", "DURATION", "How long a load may take beyond its duration. Default: 5m",
           store(options.load_timeout, parse_duration)},
          {"--interval", "DURATION", "Between samples. Default: 2s through amd-smi, else 100ms",
           store(options.interval, parse_duration)},
          {"--opencl-library", "PATH", "Default: libOpenCL.so.1", store(options.opencl_library),
           "WATTLAP_OPENCL_LIBRARY"},
          {"--opencl-device", "N", "Run the loads on this OpenCL device, though it has no PCI address",
           store(options.opencl_device, parse_opencl_device)},
          {"--dev-root", "DIR", "Where the device nodes are. Default: /dev, beside the sysfs root",
           store(options.dev_root), "WATTLAP_DEV_ROOT"}};
}

}  // namespace

CommandSpec diag_command() {
  const auto settings = std::make_shared<DiagSettings>();
  return {.name = "diag",
          .group = kNodeGroup,
          .summary = "Test the cards: their software, memory, copies, arithmetic and power",
          .examples =
              "  wattlap diag\n  wattlap diag --level 3 --gpus 0-3 --junit diag.xml\n"
              "  wattlap diag --level 3 --stress-command 'gpu_burn 60'",
          .options =
              joined(diag_options(*settings), card_options(settings->options.source, settings->options.gpus)),
          .run = [settings](const auto& /*operands*/) { return run_diag(*settings); }};
}

}  // namespace wattlap::cli
