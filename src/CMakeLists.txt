# A folder uses only those above it.
add_subdirectory(base)
add_subdirectory(device)
add_subdirectory(report)
add_subdirectory(round)
add_subdirectory(launch)
add_subdirectory(analysis)
add_subdirectory(render)
add_subdirectory(cli)
