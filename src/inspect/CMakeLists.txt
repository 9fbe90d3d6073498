wattlap_folder(inspect
  SOURCES bundle.cpp cross_check.cpp examination.cpp live_reader.cpp redaction.cpp settings_findings.cpp
  USES wattlap_cpu wattlap_guardian)
