#include "device/rocm_programs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/process.hpp"

namespace wattlap {

std::optional<std::string> find_rocm_program(std::string_view program) {
  std::string folders = variable("PATH").value_or("/usr/bin");
  if (const auto rocm = variable("ROCM_PATH")) folders += fmt::format(":{}/bin", *rocm);
  folders += ":/opt/rocm/bin";
  std::vector<std::string> installed = list_folder("/opt");
  std::sort(installed.begin(), installed.end(),
            [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
  for (const std::string& name : installed) {
    if (name.starts_with("rocm-")) folders += fmt::format(":/opt/{}/bin", name);
  }
  return find_program(program, folders);
}

}  // namespace wattlap
