#pragma once

#include "device/sources.hpp"

namespace wattlap {

/// The default on AMD: the driver's table, with amd-smi as its witness. If the two disagree, amd-smi takes
/// over.
///
/// Nothing if a card has no table that we know, or if `needs` waits for the witness and that disagrees.
/// `notices` then says so, where the user should know.
std::optional<OpenSource> open_witnessed_table(const SourceOptions& options, const StartupNeeds& needs,
                                               const PollFlag& cancel, std::vector<Notice>& notices);

}  // namespace wattlap
