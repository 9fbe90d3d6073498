#include "daemon/state_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "base/log.hpp"

namespace wattlap {
namespace {

constexpr std::string_view kSetAsideMark = ".corrupt-";

}  // namespace

Result<void> set_aside(const StateFolder& folder, const std::string& name, std::string_view why) {
  std::string new_name;
  for (int number = 1; new_name.empty() || identity_of(folder.path_of(new_name)); ++number)
    new_name = fmt::format("{}{}{}", name, kSetAsideMark, number);
  return folder.rename(name, new_name).map([&] {
    log::warning(
        fmt::format("{} is corrupt, and was set aside as {}: {}", folder.path_of(name), new_name, why));
  });
}

std::size_t count_set_aside(const StateFolder& folder) {
  std::vector<std::string> names = folder.names();
  return std::erase_if(names,
                       [](const std::string& name) { return name.find(kSetAsideMark) != std::string::npos; });
}

Result<void> check_state_format(const nlohmann::json& document, const std::string& path) {
  const int format = document.at("format").get<int>();
  if (format < kStateFormat) throw std::invalid_argument("its format is unknown");
  if (format == kStateFormat) return {};
  return fail(std::errc::not_supported, "{} has format {}, and this wattlap reads only {}; upgrade it", path,
              format, kStateFormat);
}

Result<void> load_state(const StateFolder& folder, const std::string& name,
                        const std::function<void(const nlohmann::json&)>& decode) {
  const auto text = folder.read(name, kLargestStateFile);
  if (!text) return failure_of(text);
  if (!*text) return {};
  nlohmann::json document;
  if (const auto parsed = parse_json(**text, document); !parsed)
    return set_aside(folder, name, parsed.error().message);
  try {
    return check_state_format(document, folder.path_of(name)).map([&] { decode(document); });
  } catch (const std::exception& error) {
    return set_aside(folder, name, error.what());
  }
}

Result<void> save_state(const StateFolder& folder, const std::string& name, nlohmann::json document,
                        bool is_private) {
  document["format"] = kStateFormat;
  return folder.write(name, document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n',
                      is_private);
}

}  // namespace wattlap
