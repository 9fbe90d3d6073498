# The manual pages and the shells' completions are written from the commands themselves, so they cannot drift.
add_executable(wattlap-describe completions.cpp main.cpp manual.cpp)
target_link_libraries(wattlap-describe PRIVATE wattlap_cli)
set_target_properties(wattlap-describe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(described ${PROJECT_BINARY_DIR}/described)
add_custom_command(OUTPUT ${described}/commands.txt COMMAND wattlap-describe ${described} DEPENDS wattlap-describe)
add_custom_target(described ALL DEPENDS ${described}/commands.txt)
install(DIRECTORY ${described}/man1 TYPE MAN)
install(FILES ${described}/wattlap.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME wattlap)
install(FILES ${described}/wattlap.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _wattlap)
