cmake_minimum_required(VERSION 3.22)
project(wattlap VERSION 0.1.0 LANGUAGES C CXX)

option(WATTLAP_TESTS "Build the tests" OFF)
option(WATTLAP_BENCHMARKS "Offer the benchmark programs as targets" OFF)
option(WATTLAP_WERROR "Treat compiler warnings as errors" OFF)
set(WATTLAP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/BuildSettings.cmake)

find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
find_package(toml11 REQUIRED)

add_subdirectory(src)
add_subdirectory(tools/sim)

install(TARGETS wattlap wattlap-guardian wattlap-load wattlap-sim)
install(DIRECTORY share/ DESTINATION ${CMAKE_INSTALL_DATADIR}/wattlap PATTERN slurm EXCLUDE PATTERN systemd EXCLUDE
        PATTERN collectd EXCLUDE)
install(PROGRAMS share/slurm/prolog share/slurm/epilog share/slurm/hook
        DESTINATION ${CMAKE_INSTALL_DATADIR}/wattlap/slurm)
# These name the program. They are filled in while installing, since --prefix may be given only then.
install(CODE "
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
  get_filename_component(bindir \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${prefix}\")
  configure_file(\"${PROJECT_SOURCE_DIR}/share/systemd/wattlap.service.in\"
                 \"${PROJECT_BINARY_DIR}/wattlap.service\" @ONLY)
  configure_file(\"${PROJECT_SOURCE_DIR}/share/collectd/wattlap.conf.in\"
                 \"${PROJECT_BINARY_DIR}/wattlap.conf\" @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/wattlap.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_BINARY_DIR}/wattlap.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/wattlap/collectd)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(WATTLAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WATTLAP_BENCHMARKS)
  add_subdirectory(tools/benchmarks)
endif()
