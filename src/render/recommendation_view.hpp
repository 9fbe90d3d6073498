#pragma once

#include <string>
#include <vector>

#include "analysis/recommendation.hpp"
#include "render/document.hpp"

namespace wattlap {

/// The answer, and then the command that holds the setting; or why there is no answer. No warnings.
std::vector<std::string> recommendation_sentences(const Recommendation& recommendation);

Document recommendation_document(const Recommendation& recommendation);

/// Energy and time against the setting, for a page.
std::vector<std::string> recommendation_pictures(const Recommendation& recommendation);

std::string recommendation_json(const Recommendation& recommendation);
Table recommendation_data_table(const Recommendation& recommendation);

/// "output token", or "unit of work". Empty where totals are compared.
std::string unit_compared(const Recommendation& recommendation);

}  // namespace wattlap
