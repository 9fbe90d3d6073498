set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, a second checkout reuses the first one's objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE_PROGRAM})
endif()

# Designated initialisers leave out members on purpose, to take their defaults.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor>
                    -Wno-missing-field-initializers)
if(WATTLAP_WERROR)
  add_compile_options(-Werror)
endif()

if(WATTLAP_SANITIZE)
  add_compile_options(-fsanitize=${WATTLAP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WATTLAP_SANITIZE})
endif()

# One folder of src/ as a library: wattlap_folder(NAME SOURCES ... [USES ...] [PRIVATELY ...]).
function(wattlap_folder name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATELY" ${ARGN})
  add_library(wattlap_${name} STATIC ${ARG_SOURCES})
  target_include_directories(wattlap_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(wattlap_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATELY})
endfunction()

# A module that is loaded into other people's programs, which have no sanitizer, or another one.
# Our programs look for it in lib/wattlap, beside their own folder.
function(wattlap_guest_library target)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  set_target_properties(${target} PROPERTIES LINK_OPTIONS "${wattlap_runtime_options}"
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/wattlap)
  install(TARGETS ${target} LIBRARY DESTINATION lib/wattlap)
endfunction()
