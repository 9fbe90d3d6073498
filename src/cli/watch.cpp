#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/ticker.hpp"
#include "cli/card_options.hpp"
#include "cli/commands.hpp"
#include "launch/startup.hpp"
#include "render/watch_view.hpp"

namespace wattlap::cli {
namespace {

struct WatchSettings {
  SourceOptions source;
  std::optional<CardList> gpus;
  std::optional<Duration> interval;
  std::optional<Duration> duration;
  std::optional<std::uint64_t> count;
  std::optional<std::string> format;
  bool json = false;
};

Result<std::string> parse_watch_format(const std::string& text) {
  if (text == "jsonl") return "json";
  if (text != "table" && text != "lines" && text != "csv" && text != "json")
    return fail("'{}' is not one of table, lines, csv and json", text);
  return text;
}

/// Turns each reading into what is written for it.
class Printer {
 public:
  Printer(const WatchSettings& settings, std::string heading) : screen_(std::move(heading)) {
    const bool live = isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb";
    format_ = settings.json ? "json" : settings.format.value_or(live ? "table" : "lines");
    in_place_ = live && format_ == "table";
  }

  std::string text_for(const LiveReading& reading) {
    if (format_ == "table") return table_for(reading);
    if (reading.error && std::exchange(last_error_, reading.error) != reading.error)
      log::warning(*reading.error);
    if (format_ == "csv") return watch_csv(reading, std::exchange(first_, false));
    return format_ == "json" ? watch_json_lines(reading) : watch_lines(reading);
  }

 private:
  /// Drawn over the last one. No mode of the terminal is changed, so however we end there is none to put
  /// back.
  std::string table_for(const LiveReading& reading) {
    winsize size{};
    if (!in_place_ || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
      size = {.ws_row = 9999, .ws_col = 100};
    const std::vector<std::string> lines = screen_.frame(reading, size.ws_col, size.ws_row);
    std::string text = in_place_ && lines_drawn_ > 0 ? fmt::format("\r\033[{}A", lines_drawn_) : "";
    for (const std::string& line : lines) text += line + (in_place_ ? "\033[K\n" : "\n");
    lines_drawn_ = lines.size();
    return in_place_ ? text + "\033[J" : text;
  }

  std::string format_;
  bool in_place_ = false;
  bool first_ = true;
  std::optional<std::string> last_error_;
  WatchScreen screen_;
  std::size_t lines_drawn_ = 0;
};

void wait_until_done(const PollFlag& done, const SignalInbox& signals, Instant deadline) {
  while (!done.raised() && Clock::now() < deadline) {
    std::array<pollfd, 2> watched{{{done.fd(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), poll_timeout_ms(deadline));
    while (const auto signal = signals.next()) {
      if (signal->number == SIGTSTP) suspend_self();
      if (signal->ends_round) return;
    }
  }
}

/// A card without a power reading is still worth watching, and so is a suspended one, which reads as not
/// busy. The cap and VRAM do not count: the driver gives them without the card's telemetry.
std::optional<std::string> why_nothing_to_watch(const Startup& startup, const Scope& scope) {
  auto reason = why_no_card_is_readable(startup, scope);
  const Result<Sample>& trial = *startup.trial_sample;
  if (!reason || !trial || scope.cards.empty()) return reason;
  const bool answers = std::any_of(trial->cards.begin(), trial->cards.end(), [&](const CardSample& card) {
    return scope.includes(card.gpu) && (card.sclk.dies_read > 0 || card.gpu_busy_fraction || card.hotspot_c);
  });
  if (answers) return std::nullopt;
  return trial->card_error.empty() ? *reason : fmt::format("{} ({})", *reason, trial->card_error);
}

Result<int> watch(const WatchSettings& settings, const std::vector<std::string>& operands) {
  if (!operands.empty()) return fail("'{}' has no place here; see 'wattlap watch --help'", operands.front());
  const SignalInbox signals;
  StartupOutcome opened = start_source(settings.source, {.edge = true, .trial_sample = true}, signals);
  if (opened.interrupted_by) return kDone;
  const auto scope = choose_cards(opened.startup.inventory, settings.gpus, own_environment());
  if (!scope) return failure_of(scope);
  if (const auto reason = why_nothing_to_watch(opened.startup, *scope)) {
    log::error(fmt::format("no card answers: {}; see 'wattlap doctor'", *reason));
    return kNotJudged;
  }

  const Duration interval = settings.interval.value_or(
      std::max<Duration>(opened.source->default_interval(), std::chrono::seconds(1)));
  LiveReader reader(*opened.source, *scope, std::move(*opened.startup.edge));
  Printer printer(settings, fmt::format("through {}, every {:g} s; Ctrl-C ends", opened.source->name(),
                                        to_seconds(interval)));
  const PollFlag done;
  std::uint64_t printed = 0;
  Ticker ticker({interval, interval}, [&](const PollFlag& cancel) {
    if (done.raised()) return;
    const LiveReading reading = reader.read(cancel);
    // A reader that has seen enough, such as `head`, closes the pipe.
    if (cancel.raised() || !write_all(STDOUT_FILENO, printer.text_for(reading)) ||
        ++printed == settings.count)
      done.raise();
  });
  wait_until_done(done, signals, settings.duration ? Clock::now() + *settings.duration : Instant::max());
  return kDone;
}

}  // namespace

CommandSpec watch_command() {
  const auto settings = std::make_shared<WatchSettings>();
  return {
      .name = "watch",
      .group = kNodeGroup,
      .summary = "The cards, live",
      .examples = "  wattlap watch\n  wattlap watch --interval 100ms --duration 1m --format csv > power.csv",
      .options = joined(
          {{"--interval", "DURATION", "Default: 1s, or 2s through amd-smi",
            store(settings->interval, parse_duration)},
           {"--duration", "DURATION", "Stop after this long", store(settings->duration, parse_duration)},
           {"-n,--count", "N", "Stop after this many readings", store(settings->count, parse_count)},
           {"--format", "NAME",
            "table, lines, csv or json (JSON Lines). Default: table on a terminal, else lines",
            store(settings->format, parse_watch_format)},
           switch_option("--json", "The same as --format json", settings->json)},
          card_options(settings->source, settings->gpus)),
      .run = [settings](const std::vector<std::string>& operands) { return watch(*settings, operands); }};
}

}  // namespace wattlap::cli
