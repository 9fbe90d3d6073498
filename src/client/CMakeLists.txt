add_library(wattlap_client SHARED client.c power.c)
target_compile_definitions(wattlap_client PRIVATE _GNU_SOURCE)
target_include_directories(wattlap_client PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_target_properties(wattlap_client PROPERTIES OUTPUT_NAME wattlap SOVERSION 1
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS wattlap_client)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/wattlap TYPE INCLUDE)
