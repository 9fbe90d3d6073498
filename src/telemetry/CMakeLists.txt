wattlap_folder(telemetry
  SOURCES counter_track.cpp counter_track_energy.cpp counter_track_throttle.cpp integral.cpp
  USES wattlap_device)
