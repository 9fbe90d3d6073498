#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include "base/environment.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattlap::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("wattlap", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%n: %v");
    return made;
  }();
  return instance;
}

void say(spdlog::level::level_enum level, std::string_view label, int ansi_colour, std::string_view message) {
  const std::string shown = wants_colour(STDERR_FILENO)
                                ? fmt::format("\033[1;{}m{}\033[0m", ansi_colour, label)
                                : std::string(label);
  logger().log(level, "{} {}", shown, printable(without_secrets(message)));
}

}  // namespace

void set_quiet(bool quiet) {
  logger().set_level(quiet ? spdlog::level::warn : spdlog::level::info);
}

bool quiet() {
  return !logger().should_log(spdlog::level::info);
}

void note(std::string_view message) {
  logger().info("{}", printable(without_secrets(message)));
}

void warning(std::string_view message) {
  say(spdlog::level::warn, "warning:", 33, message);
}

void error(std::string_view message) {
  say(spdlog::level::err, "error:", 31, message);
}

bool wants_colour(int fd) {
  return isatty(fd) != 0 && !variable("NO_COLOR") && variable("TERM") != "dumb";
}

}  // namespace wattlap::log
