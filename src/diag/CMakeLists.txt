wattlap_folder(diag
  SOURCES device_nodes.cpp diagnosis.cpp finding.cpp load_link.cpp load_round.cpp load_tests.cpp load_wording.cpp
          occupancy.cpp placement.cpp siblings.cpp software.cpp stress_command.cpp telemetry.cpp view.cpp
  USES wattlap_round wattlap_render)

# A program of its own, so that a runtime that crashes or hangs takes nothing else with it.
add_executable(wattlap-load load/compute.cpp load/main.cpp load/memory.cpp load/opencl.cpp load/session.cpp
                            load/supervisor.cpp)
target_include_directories(wattlap-load PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(wattlap-load SYSTEM PRIVATE ${WATTLAP_OPENCL_INCLUDE})
target_compile_definitions(wattlap-load PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(wattlap-load PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
# It hosts a runtime and its compiler, whose leaks and signal stacks a sanitizer would report as ours.
target_compile_options(wattlap-load PRIVATE -fno-sanitize=all)
set_property(TARGET wattlap-load PROPERTY LINK_OPTIONS "${wattlap_runtime_options}")
