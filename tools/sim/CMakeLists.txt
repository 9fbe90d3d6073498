# It shares no code with src/, so that one mistake cannot hide on both sides.
add_executable(wattlap-sim amd_smi.cpp amd_smi_json.cpp faults.cpp host.cpp load.cpp main.cpp model.cpp
                           shared_node.cpp sysfs_tree.cpp truth.cpp)
target_link_libraries(wattlap-sim PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
