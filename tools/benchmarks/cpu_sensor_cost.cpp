// What one reading of the CPU sensor costs for a number of cores. This machine's cores are counted over and
// over to stand for more, on real software events.
#include <benchmark/benchmark.h>

#include "cpu/ledger.hpp"

namespace {

using namespace wattlap;

void read_cores(benchmark::State& state) {
  const std::vector<int> real = online_cpus();
  std::vector<int> cpus(static_cast<std::size_t>(state.range(0)));
  for (std::size_t index = 0; index < cpus.size(); ++index) cpus[index] = real[index % real.size()];
  CpuModel model;
  for (const char* name : {"cpu_time", "page_faults", "context_switches", "PERF_COUNT_SW_CPU_MIGRATIONS"})
    model.predictors.push_back({name});
  model.laws[0] = {50, {20, 1e-6, 1e-6, 1e-6}, {0, 0, 0, 0}};
  CpuSensor sensor(model, "/sys", cpus);
  if (!sensor.cores()) state.SkipWithError(sensor.cores().error().message.c_str());
  CpuTally tally;
  while (state.KeepRunning()) tally.add(sensor.read(), 1);
}

}  // namespace

BENCHMARK(read_cores)->Arg(16)->Arg(64)->Arg(256);
BENCHMARK_MAIN();
