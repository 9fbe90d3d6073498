#pragma once

#include "diag/finding.hpp"

namespace wattlap::diag {

/// Puts the figures of a load that found nothing wrong into words. Too little memory makes it a warning.
void describe_pass(const std::string& test, Outcome& outcome);

}  // namespace wattlap::diag
