wattlap_folder(launch
  SOURCES attachment.cpp command.cpp mark.cpp mark_server.cpp provenance.cpp publisher.cpp round_runner.cpp
          signals.cpp socket_folder.cpp startup.cpp
  USES wattlap_round
  PRIVATELY nlohmann_json::nlohmann_json)
target_compile_definitions(wattlap_launch PRIVATE WATTLAP_VERSION="${PROJECT_VERSION}")
