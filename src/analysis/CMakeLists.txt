wattlap_folder(analysis
  SOURCES change_points.cpp comparability.cpp comparison.cpp frontier.cpp gate.cpp geopm_files.cpp grouping.cpp
          inputs.cpp merge.cpp merge_activity.cpp merge_health.cpp merge_settings.cpp merge_work.cpp
          operating_point.cpp recommendation.cpp recommendation_caveats.cpp regression.cpp round_summary.cpp
          sample_rows.cpp search.cpp statistics.cpp steps.cpp table_numbers.cpp table_rows.cpp timeline.cpp
          trend.cpp trials.cpp trials_from_rounds.cpp trials_from_tables.cpp verdict.cpp
  USES wattlap_device
  PRIVATELY Boost::headers)
