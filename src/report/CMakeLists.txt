wattlap_folder(report
  SOURCES warnings.cpp wording.cpp writer.cpp
  USES wattlap_base)
