wattlap_folder(render
  SOURCES round_table.cpp table.cpp
  USES wattlap_report)
