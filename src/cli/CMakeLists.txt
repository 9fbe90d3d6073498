add_executable(wattlap card_options.cpp check.cpp compare.cpp config_file.cpp doctor.cpp main.cpp mark.cpp
                       parser.cpp result_output.cpp run.cpp show.cpp watch.cpp)
target_link_libraries(wattlap PRIVATE wattlap_launch wattlap_render CLI11::CLI11 toml11::toml11)
