#pragma once

#include "diag/finding.hpp"

namespace wattlap::diag {

std::string diagnosis_text(const Diagnosis& diagnosis);
std::string diagnosis_json(const Diagnosis& diagnosis);

/// A diagnosis that tested nothing also holds an error, so that no CI system shows it as fine.
std::string diagnosis_junit(const Diagnosis& diagnosis);

}  // namespace wattlap::diag
