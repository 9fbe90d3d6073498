wattlap_folder(cpu
  SOURCES calibration.cpp calibration_plan.cpp core_counters.cpp counter_set.cpp cpu_figures.cpp events.cpp fit.cpp
          least_squares.cpp ledger.cpp microbenchmarks.cpp model.cpp model_file.cpp power_files.cpp predictor_choice.cpp
          process_counters.cpp profile.cpp rapl.cpp regression.cpp round_cpu.cpp sensor.cpp topology.cpp
          training_table.cpp
  USES wattlap_analysis wattlap_launch
  PRIVATELY Eigen3::Eigen nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(wattlap_cpu SYSTEM PRIVATE ${WATTLAP_LIBPFM_INCLUDE})
# Unoptimised or instrumented, Eigen is a hundred times slower, and the loops would stress the wrong things.
set_source_files_properties(least_squares.cpp microbenchmarks.cpp PROPERTIES
                            COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all" SKIP_UNITY_BUILD_INCLUSION ON)
