wattlap_folder(guardian
  SOURCES card_lock.cpp container.cpp guardian.cpp journal.cpp link.cpp request.cpp state_folder.cpp
  USES wattlap_device
  PRIVATELY nlohmann_json::nlohmann_json)

# A program of its own, which can run no command of the user's, and so is safe to grant through sudo.
add_executable(wattlap-guardian main.cpp service.cpp)
target_link_libraries(wattlap-guardian PRIVATE wattlap_guardian nlohmann_json::nlohmann_json)
