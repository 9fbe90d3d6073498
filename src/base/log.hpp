// wattlap's own words. They go to stderr, a line each, with secrets masked and control characters spelled
// out.
#pragma once

#include <string_view>

namespace wattlap::log {

/// Keeps only warnings and errors.
void set_quiet(bool quiet);
bool quiet();

void note(std::string_view message);
void warning(std::string_view message);
void error(std::string_view message);

/// Whether a stream is a terminal whose user has not asked for plain text.
bool wants_colour(int fd);

}  // namespace wattlap::log
