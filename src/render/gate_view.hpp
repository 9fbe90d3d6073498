#pragma once

#include <string>

#include "analysis/gate.hpp"
#include "render/document.hpp"

namespace wattlap {

// `subject` is the report's path.
Document gate_document(const GateResult& result, const std::string& subject);
Table gate_data_table(const GateResult& result);
std::string gate_json(const GateResult& result);

/// A check that could not be judged is an error, never a skip, so that no CI system shows it as fine.
std::string gate_junit(const GateResult& result, const std::string& subject);

}  // namespace wattlap
