#include "diag/load_link.hpp"

#include <limits>

#include "base/capture.hpp"
#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "device/masks.hpp"

namespace wattlap::diag {
namespace {

constexpr std::string_view kAnswerPrefix = "wattlap-load ";

std::pair<std::string, std::string> first_word_and_rest(std::string_view text) {
  const std::size_t space = std::min(text.find(' '), text.size());
  return {std::string(text.substr(0, space)), std::string(trim(text.substr(space)))};
}

/// Returns the lines that are neither figures nor devices.
std::map<std::string, std::string> read_answer(const std::string& output, LoadAnswer& answer) {
  std::map<std::string, std::string> said;
  for (const std::string_view line : split(output, '\n')) {
    if (!line.starts_with(kAnswerPrefix)) continue;
    const auto [key, value] = first_word_and_rest(line.substr(kAnswerPrefix.size()));
    if (key == "figure") {
      const auto [name, text] = first_word_and_rest(value);
      if (const auto number = parse_number(text)) answer.outcome.figures[name] = *number;
    } else if (key == "device") {
      answer.devices.push_back(value);
    } else {
      said.emplace(key, valid_utf8(value));
    }
  }
  return said;
}

Outcome unanswered(const Capture& run, Duration timeout, const std::string& printed) {
  if (run.end == Capture::End::cancelled) return {Grade::skip, "it was interrupted"};
  if (run.end == Capture::End::timed_out) {
    return {Grade::fail,
            fmt::format("it did not end within {:g} s, and {}", to_seconds(timeout),
                        run.stuck ? "cannot be killed: the card may need a reset" : "was killed")};
  }
  const std::string end = run.status.signal ? "died of " + signal_name(*run.status.signal)
                                            : fmt::format("exited with status {}", run.status.code);
  return {Grade::fail, fmt::format("wattlap-load {} before it had a result{}", end,
                                   printed.empty() ? "" : ": " + printed)};
}

}  // namespace

LoadAnswer call_load(const std::vector<std::string>& words, Duration timeout, const PollFlag& cancel) {
  std::vector<std::string> command{path_beside(own_program(), "wattlap-load")};
  command.insert(command.end(), words.begin(), words.end());
  // A vendor's load may print without end, but to stderr, of which little is kept.
  const Capture run =
      capture(command, {.timeout = timeout, .output_bytes = std::numeric_limits<std::size_t>::max()}, cancel);
  if (run.end == Capture::End::not_started) {
    return {.outcome = {Grade::skip, fmt::format("'{}' could not be started: {}; it belongs beside wattlap",
                                                 command.front(), errno_text(run.start_errno))}};
  }
  LoadAnswer answer{.hung = run.end == Capture::End::timed_out};
  if (run.errors.size() < Capture::kErrorBytesKept / 2)
    answer.printed = shortened(valid_utf8(trim(split(trim(run.errors), '\n').back())), 200);
  const auto said = read_answer(run.output, answer);
  for (const auto& [key, grade] : {std::pair{"wrong", Grade::fail},
                                   {"error", Grade::fail},
                                   {"unable", Grade::skip},
                                   {"done", Grade::pass}}) {
    if (!said.contains(key)) continue;
    answer.outcome.grade = grade;
    answer.outcome.message = said.at(key);
    return answer;
  }
  answer.outcome = unanswered(run, timeout, answer.printed);
  return answer;
}

std::vector<std::string> without_masks() {
  // OpenCL has a mask of its own.
  std::vector<std::string> words{"unset=GPU_DEVICE_ORDINAL"};
  for (const std::string_view name : mask_variables()) words.push_back(fmt::format("unset={}", name));
  return words;
}

std::vector<std::string> opencl_job(const std::string& job, const Options& options) {
  std::vector<std::string> words = options.gpus ? without_masks() : std::vector<std::string>();
  words.insert(words.begin(), {job, "library=" + options.opencl_library});
  return words;
}

}  // namespace wattlap::diag
