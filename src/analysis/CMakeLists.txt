wattlap_folder(analysis
  SOURCES comparison.cpp digest.cpp gate.cpp grouping.cpp inputs.cpp likeness.cpp merge.cpp statistics.cpp timeline.cpp
          verdict.cpp
  USES wattlap_report
  PRIVATELY Boost::headers)
