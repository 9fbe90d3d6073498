cmake_minimum_required(VERSION 3.22)
project(wattlap VERSION 0.1.0 LANGUAGES CXX)

option(WATTLAP_TESTS "Build the tests" OFF)
option(WATTLAP_WERROR "Treat compiler warnings as errors" OFF)
set(WATTLAP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/BuildSettings.cmake)

find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
find_package(toml11 REQUIRED)

add_subdirectory(src)
add_subdirectory(tools/sim)

install(TARGETS wattlap wattlap-sim)
install(DIRECTORY share/ DESTINATION ${CMAKE_INSTALL_DATADIR}/wattlap)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(WATTLAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
