wattlap_folder(analysis
  SOURCES comparison.cpp round_summary.cpp gate.cpp geopm_files.cpp grouping.cpp inputs.cpp comparability.cpp merge.cpp
          merge_activity.cpp merge_health.cpp merge_settings.cpp merge_work.cpp
          recommendation.cpp recommendation_caveats.cpp
          sample_rows.cpp statistics.cpp table_numbers.cpp table_rows.cpp timeline.cpp trials.cpp trials_from_rounds.cpp
          trials_from_tables.cpp verdict.cpp
  USES wattlap_device
  PRIVATELY Boost::headers)
