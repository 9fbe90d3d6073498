cmake_minimum_required(VERSION 3.22)
project(wattlap VERSION 0.1.0 LANGUAGES C CXX)

option(WATTLAP_TESTS "Build the tests" OFF)
option(WATTLAP_BENCHMARKS "Offer the benchmark programs as targets" OFF)
option(WATTLAP_FUZZ "Offer the fuzz targets; they need Clang" OFF)
option(WATTLAP_SELF_CONTAINED "Link in every library but glibc" OFF)
option(WATTLAP_WERROR "Treat compiler warnings as errors" OFF)
set(WATTLAP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/BuildSettings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
# A sanitized build is tested on the ordinary build's simulator.
if(NOT WATTLAP_SANITIZE)
  add_subdirectory(tools/sim)
  add_subdirectory(tools/describe)
  install(TARGETS wattlap-sim)
endif()

install(TARGETS wattlap wattlap-guardian wattlap-load)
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
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(WATTLAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WATTLAP_BENCHMARKS)
  add_subdirectory(tools/benchmarks)
endif()
if(WATTLAP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
