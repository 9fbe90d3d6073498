wattlap_folder(base
  SOURCES background_writer.cpp capture.cpp clock.cpp csv_reader.cpp descriptor.cpp environment.cpp file.cpp
          json_text.cpp json_writer.cpp log.cpp number_table.cpp numbers.cpp output_file.cpp process.cpp text.cpp
          text_file.cpp ticker.cpp unix_socket.cpp
  USES fmt::fmt tl::expected Threads::Threads
  PRIVATELY nlohmann_json::nlohmann_json ${wattlap_spdlog})
