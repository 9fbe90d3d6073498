#pragma once

#include <string>

#include "analysis/comparison.hpp"
#include "render/document.hpp"

namespace wattlap {

/// Without its pictures.
Document comparison_document(const Comparison& comparison);

}  // namespace wattlap
