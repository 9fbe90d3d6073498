#pragma once

#include "analysis/trend.hpp"
#include "render/document.hpp"

namespace wattlap {

Document trend_document(const ArchiveTrend& trend);

/// Each figure over time. Those that stepped come first.
std::vector<std::string> trend_pictures(const ArchiveTrend& trend);

std::string trend_json(const ArchiveTrend& trend);
Table trend_data_table(const ArchiveTrend& trend);

/// "J/output token" for "joules_per.output_tokens".
std::string figure_title(const std::string& metric_name);

}  // namespace wattlap
