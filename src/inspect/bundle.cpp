#include "inspect/bundle.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/file.hpp"
#include "base/secrets.hpp"
#include "device/backend.hpp"
#include "inspect/redaction.hpp"

namespace wattlap {

Result<void> prepare_bundle_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return fail("--bundle: cannot make '{}': {}", folder, error.message());
  if (!list_folder(folder).empty()) return fail("--bundle: '{}' is not empty; name a new folder", folder);
  return {};
}

Result<void> save_bundle(const std::string& folder, const SourceOptions& options,
                         const Examination& examination, const std::string& findings_json) {
  utsname system{};
  uname(&system);
  std::vector<BundleFile> files{
      {"doctor.json", findings_json, true},
      {"kernel.txt", fmt::format("{} {} {}\n", system.sysname, system.release, system.machine)}};
  for (const Backend* backend : backends()) {
    if (backend->bundle_files == nullptr) continue;
    for (BundleFile& file : backend->bundle_files(options)) files.push_back(std::move(file));
  }

  const std::set<std::string> ids = known_ids(examination);
  for (auto& [name, content, may_hold_serials, is_binary] : files) {
    if (may_hold_serials) content = without_serials(content);
    if (!is_binary) content = without_secrets(without_ids(content, ids));
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code ignored;
    std::filesystem::create_directories(path.parent_path(), ignored);
    if (!(std::ofstream(path, std::ios::binary) << content << std::flush))
      return fail("cannot write '{}': {}", path.string(), errno_text());
  }
  return {};
}

}  // namespace wattlap
