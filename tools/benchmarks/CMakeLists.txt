find_package(benchmark REQUIRED)
add_executable(sample_cost EXCLUDE_FROM_ALL sample_cost.cpp)
target_link_libraries(sample_cost PRIVATE wattlap_round benchmark::benchmark)
