find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
# The system's Python first: it is the one that the distribution's pytest was installed for.
find_program(WATTLAP_PYTHON python3 HINTS /usr/bin REQUIRED)

set(environment WATTLAP_SOURCE_DIR=${PROJECT_SOURCE_DIR} WATTLAP_BUILD_DIR=${PROJECT_BINARY_DIR}
                WATTLAP_SANITIZE=${WATTLAP_SANITIZE} PYTHONDONTWRITEBYTECODE=1)
# The end-to-end tests mostly wait for processes, so more of them run at once than there are cores.
set(pytest ${WATTLAP_PYTHON} -m pytest -q -rsf -n 4 ${CMAKE_CURRENT_SOURCE_DIR}/e2e)

if(WATTLAP_SANITIZE STREQUAL "thread")
  add_test(NAME e2e_threaded COMMAND ${pytest} -m threaded)
  set_tests_properties(e2e_threaded PROPERTIES LABELS threaded ENVIRONMENT
                       "${environment};WATTLAP_SIM=${PROJECT_SOURCE_DIR}/build/bin/wattlap-sim")
  return()
endif()

add_executable(unit_tests
  base/numbers_test.cpp
  base/text_test.cpp
  device/amdsmi_output_test.cpp
  device/amdsmi_real_data_test.cpp
  device/selection_test.cpp
  round/figures_test.cpp
  round/recorder_property_test.cpp
  round/sequencer_test.cpp
  round/throttle_test.cpp)
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unit_tests PRIVATE wattlap_round GTest::gmock GTest::gtest_main rapidcheck
                                         nlohmann_json::nlohmann_json)
# Optimising test code only slows the build.
target_compile_options(unit_tests PRIVATE -O0)

add_test(NAME unit COMMAND unit_tests)
add_test(NAME e2e COMMAND ${pytest})
set_tests_properties(unit e2e PROPERTIES ENVIRONMENT "${environment}")
