wattlap_folder(telemetry
  SOURCES counter_track.cpp counter_track_energy.cpp counter_track_throttle.cpp feed.cpp integral.cpp sampler.cpp
  USES wattlap_device)
