wattlap_folder(activity
  SOURCES busy_energy.cpp busy_time.cpp busy_timeline.cpp caveats.cpp device_map.cpp findings.cpp kineto_reader.cpp
          record_reader.cpp rocprof_reader.cpp round_clock.cpp round_trace.cpp trace.cpp trace_files.cpp tracers.cpp
  USES wattlap_analysis wattlap_launch
  PRIVATELY ZLIB::ZLIB nlohmann_json::nlohmann_json)
target_include_directories(wattlap_activity SYSTEM PRIVATE ${WATTLAP_RAPIDJSON_INCLUDE})
# Nearly all the time of reading a long trace goes into this file. RapidJSON 1.1 adds an offset to its stack's
# null pointer before the first push, and never uses the sum.
set_source_files_properties(kineto_reader.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CONFIG:Release>:-O3>;-fno-sanitize=pointer-overflow")

add_library(wattlap-cupti MODULE inject/cupti_loader.c inject/inject.c inject/record_writer.c)
target_include_directories(wattlap-cupti PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(wattlap-cupti PRIVATE _GNU_SOURCE)
target_link_libraries(wattlap-cupti PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
wattlap_guest_library(wattlap-cupti)
# Its thread runs until the process ends, so it must never be unloaded.
target_link_options(wattlap-cupti PRIVATE -Wl,-z,nodelete)
set_target_properties(wattlap-cupti PROPERTIES C_VISIBILITY_PRESET hidden)
add_dependencies(wattlap_activity wattlap-cupti)
