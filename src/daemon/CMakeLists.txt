wattlap_folder(daemon
  SOURCES access.cpp budget.cpp cache.cpp card_watch.cpp client.cpp daemon.cpp feed.cpp groups.cpp health_watch.cpp
          http.cpp job.cpp job_book.cpp job_files.cpp job_log.cpp job_shelf.cpp listeners.cpp metrics.cpp node.cpp
          node_requests.cpp policy_actions.cpp policy_book.cpp protocol.cpp selector.cpp server.cpp state_file.cpp
          systemd.cpp target_keeper.cpp target_requests.cpp target_state.cpp targets.cpp targets_enforce.cpp
          targets_policy.cpp watcher.cpp
  USES wattlap_guardian wattlap_health wattlap_inspect nlohmann_json::nlohmann_json
  PRIVATELY Boost::headers)
