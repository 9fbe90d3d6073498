wattlap_folder(control
  SOURCES card_choice.cpp governor.cpp governor_plan.cpp governor_rule.cpp guardian_supervisor.cpp held_settings.cpp
          hook_keeper.cpp hooks.cpp sweep.cpp sweep_axes.cpp sweep_plan.cpp sweep_record.cpp
  USES wattlap_analysis wattlap_guardian wattlap_launch
  PRIVATELY Boost::headers nlohmann_json::nlohmann_json PkgConfig::re2)
