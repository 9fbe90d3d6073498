wattlap_folder(device
  SOURCES card.cpp kfd.cpp masks.cpp readings.cpp selection.cpp
          amdsmi/counter_reader.cpp amdsmi/document.cpp amdsmi/output.cpp amdsmi/program.cpp
          amdsmi/sockets.cpp amdsmi/source.cpp
  USES wattlap_base
  PRIVATELY nlohmann_json::nlohmann_json)
