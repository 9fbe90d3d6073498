wattlap_folder(control
  SOURCES card_choice.cpp governor.cpp governor_plan.cpp governor_rule.cpp held_settings.cpp guardian_supervisor.cpp sweep.cpp
          sweep_plan.cpp sweep_record.cpp
  USES wattlap_analysis wattlap_guardian wattlap_launch
  PRIVATELY nlohmann_json::nlohmann_json)
