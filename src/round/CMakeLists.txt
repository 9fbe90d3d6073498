wattlap_folder(round
  SOURCES assessment.cpp card_figures.cpp counter_sum.cpp explain.cpp explain_card.cpp recorder.cpp recording.cpp
          sampler.cpp samples_file.cpp sequencer.cpp series.cpp serving.cpp stall_watch.cpp status_tally.cpp
          status_watch.cpp summary.cpp trimmer.cpp
  USES wattlap_device wattlap_report)
