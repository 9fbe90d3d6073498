#pragma once

#include "analysis/frontier.hpp"
#include "base/json_writer.hpp"
#include "render/document.hpp"

namespace wattlap {

/// "1.23 ±0.4%", or only the mean where there is no interval.
std::string with_interval(const std::string& mean, const Estimate& estimate);

/// A row for each point. The last column says where it stands.
Table frontier_table(const Frontier& frontier);
std::string frontier_note(const Frontier& frontier);

/// What a recommendation adds to the pictures.
struct FrontierMarks {
  std::optional<std::size_t> best;
  std::map<std::string, double> max_latency_ms;
};

/// Throughput against each latency that counts, and energy against throughput.
std::vector<std::string> frontier_pictures(const Frontier& frontier, const FrontierMarks& marks = {});

/// These write members of an object that is open.
void write_operating_point(JsonWriter& json, const OperatingPoint& point);
void write_frontier(JsonWriter& json, const Frontier& frontier);

}  // namespace wattlap
