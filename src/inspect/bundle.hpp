#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "device/source.hpp"
#include "inspect/examination.hpp"

namespace wattlap {

/// Saves what the sources print and show, raw but without serial numbers, in a folder that is new or empty.
/// Its sys/ can be given to --sysfs-root, to see what wattlap saw.
Result<void> save_bundle(const std::string& folder, const SourceOptions& options,
                         const Examination& examination, const std::string& findings_json);

/// Fails if the bundle could not go there.
Result<void> prepare_bundle_folder(const std::string& folder);

}  // namespace wattlap
