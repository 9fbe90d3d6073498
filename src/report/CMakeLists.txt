wattlap_folder(report
  SOURCES reader.cpp warnings.cpp wording.cpp writer.cpp
  USES wattlap_base
  PRIVATELY nlohmann_json::nlohmann_json)
