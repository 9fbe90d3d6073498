# It shares no code with src/, so that one mistake cannot hide on both sides.
add_library(sim_node OBJECT faults.cpp model.cpp shared_node.cpp)
set_target_properties(sim_node PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(wattlap-sim-nvml MODULE nvml.cpp)
target_link_libraries(wattlap-sim-nvml PRIVATE sim_node fmt::fmt)
set_target_properties(wattlap-sim-nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/wattlap)
# wattlap-sim looks for it there, beside its own folder.
install(TARGETS wattlap-sim-nvml LIBRARY DESTINATION lib/wattlap)

add_executable(wattlap-sim amd_smi.cpp amd_smi_json.cpp gpu_metrics.cpp host.cpp load.cpp main.cpp sysfs_tree.cpp
                           truth.cpp)
target_link_libraries(wattlap-sim PRIVATE sim_node CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
add_dependencies(wattlap-sim wattlap-sim-nvml)
