#pragma once

#include "report/report.hpp"

namespace wattlap {

/// Masks the secrets in all of a report's text that came from a user, a benchmark or a tool, and gives its
/// names one Unicode form. Every report passes through this as it is written and as it is read.
void clean_user_text(Report& report);

}  // namespace wattlap
