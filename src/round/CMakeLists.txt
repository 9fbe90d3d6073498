wattlap_folder(round
  SOURCES assessment.cpp card_figures.cpp explain.cpp explain_card.cpp lineage.cpp ownership.cpp placement.cpp
          recorder.cpp recording.cpp round_report.cpp round_state.cpp samples_file.cpp sequencer.cpp series.cpp
          serving.cpp status_tally.cpp summary.cpp summary_work.cpp trimmer.cpp window_tally.cpp work_ledger.cpp
  USES wattlap_telemetry)
