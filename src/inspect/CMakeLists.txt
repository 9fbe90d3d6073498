wattlap_folder(inspect
  SOURCES bundle.cpp cross_check.cpp examination.cpp live_reader.cpp
  USES wattlap_round)
