add_executable(wattlap card_options.cpp config_file.cpp main.cpp mark.cpp parser.cpp run.cpp)
target_link_libraries(wattlap PRIVATE wattlap_launch wattlap_render CLI11::CLI11 toml11::toml11)
