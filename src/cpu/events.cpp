#include "cpu/events.hpp"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <perfmon/pfmlib.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.hpp"

namespace wattlap {
namespace {

/// Opened only when a name needs it: its tables would slow the start of every command.
struct Libpfm {
  decltype(&pfm_get_os_event_encoding) encode = nullptr;
  decltype(&pfm_get_pmu_info) describe_pmu = nullptr;

  /// pfm_perf_encode_arg_t. Its own header redefines the kernel's types.
  struct Encoding {
    perf_event_attr* attributes = nullptr;
    char** full_name = nullptr;
    std::size_t size = sizeof(Encoding);
    std::array<int, 4> index_cpu_and_flags{};
  };

  static const Libpfm& get() {
    static const Libpfm loaded = [] {
      void* library = dlopen("libpfm.so.4", RTLD_NOW);
      if (library == nullptr) return Libpfm{};
      const auto start = reinterpret_cast<decltype(&pfm_initialize)>(dlsym(library, "pfm_initialize"));
      if (start == nullptr || start() != PFM_SUCCESS) return Libpfm{};
      return Libpfm{reinterpret_cast<decltype(encode)>(dlsym(library, "pfm_get_os_event_encoding")),
                    reinterpret_cast<decltype(describe_pmu)>(dlsym(library, "pfm_get_pmu_info"))};
    }();
    return loaded;
  }
};

struct KernelEvent {
  std::string_view predictor;
  const char* name;
  std::uint32_t type;
  std::uint64_t config;
};

constexpr std::uint64_t kLastLevelLoadMisses =
    PERF_COUNT_HW_CACHE_LL | (PERF_COUNT_HW_CACHE_RESULT_MISS << 16U);

constexpr std::array<KernelEvent, 8> kKernelEvents{
    {{kCpuTime, "PERF_COUNT_SW_TASK_CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
     {kCpuBusyPercent, "PERF_COUNT_SW_TASK_CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
     {"page_faults", "PERF_COUNT_SW_PAGE_FAULTS", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
     {"context_switches", "PERF_COUNT_SW_CONTEXT_SWITCHES", PERF_TYPE_SOFTWARE,
      PERF_COUNT_SW_CONTEXT_SWITCHES},
     {"instructions", "PERF_COUNT_HW_INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
     {"cycles", "PERF_COUNT_HW_CPU_CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
     {"llc_misses", "PERF_COUNT_HW_CACHE_MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
     {"llc_load_misses", "PERF_COUNT_HW_CACHE_LL:READ:MISS", PERF_TYPE_HW_CACHE, kLastLevelLoadMisses}}};

/// The first that this CPU has is used. The kernel's own stall events count nothing useful on some CPUs,
/// and its cache misses on Zen are those of L2.
std::vector<std::string> vendor_events(std::string_view predictor) {
  if (predictor == "stalled_cycles")
    return {"CYCLE_ACTIVITY:STALLS_TOTAL", "DISPATCH_STALLS_1:BE_STALLS", "STALL_BACKEND"};
  if (predictor == "llc_misses") {
    return {"LONGEST_LAT_CACHE:MISS", "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR",
            "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT",
            "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM"};
  }
  if (predictor != "fp_ops") return {};
  const std::string intel =
      "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE:SCALAR_SINGLE:128B_PACKED_DOUBLE:128B_PACKED_SINGLE:256B_PACKED_"
      "DOUBLE:"
      "256B_PACKED_SINGLE";
  return {"RETIRED_SSE_AVX_FLOPS:ANY", intel + ":512B_PACKED_DOUBLE:512B_PACKED_SINGLE", intel, "VFP_SPEC"};
}

std::optional<CpuEvent> encoded(const std::string& name) {
  const Libpfm& libpfm = Libpfm::get();
  perf_event_attr attributes{.size = sizeof attributes};
  Libpfm::Encoding encoding{&attributes};
  if (libpfm.encode == nullptr ||
      libpfm.encode(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) != PFM_SUCCESS) {
    return std::nullopt;
  }
  // The kernel gives AMD's count of operations a pair of counters.
  const std::size_t registers = to_lower(name).starts_with("retired_sse_avx_flops") ? 2 : 1;
  return CpuEvent{name, attributes.type, attributes.config, attributes.config1,
                  attributes.type == PERF_TYPE_SOFTWARE ? 0 : registers};
}

}  // namespace

std::size_t part_of_predictor(std::string_view name) {
  const std::string lower = to_lower(name);
  const auto mentions = [&](std::initializer_list<const char*> words) {
    return std::any_of(words.begin(), words.end(),
                       [&](const char* word) { return lower.find(word) != std::string::npos; });
  };
  if (mentions({"stall"})) return 3;
  if (mentions({"fp_", "_fp", "flop", "simd"})) return 1;
  if (mentions({"miss", "cache", "llc", "l1", "l2", "l3", "mem", "bus_", "ldst", "fault"})) return 2;
  return mentions({"inst", "int_"}) ? 0 : 4;
}

bool CpuEvent::is_cpu_time() const {
  return type == PERF_TYPE_SOFTWARE &&
         (config == PERF_COUNT_SW_TASK_CLOCK || config == PERF_COUNT_SW_CPU_CLOCK);
}

Result<CpuEvent> find_event(std::string_view name) {
  for (const std::string& candidate : vendor_events(name)) {
    if (auto event = encoded(candidate)) return *event;
  }
#ifdef __x86_64__
  if (name == "llc_misses" && __builtin_cpu_is("amd"))
    return fail(
        "on AMD, llc_misses needs a libpfm4 that knows this CPU; the kernel's own event counts L2's misses");
#endif
  for (const KernelEvent& event : kKernelEvents) {
    if (name == event.predictor || name == event.name)
      return CpuEvent{event.name, event.type, event.config, 0, event.type == PERF_TYPE_SOFTWARE ? 0U : 1U};
  }
  if (auto event = encoded(std::string(name))) return *event;
  // A table's header has no hyphens left, as in "cpu-migrations".
  std::string hyphenated(name);
  std::replace(hyphenated.begin(), hyphenated.end(), '_', '-');
  if (auto event = encoded(hyphenated)) return *event;
  if (Libpfm::get().encode == nullptr)
    return fail("the event for '{}' needs libpfm4, which is not installed", name);
  return fail("libpfm4 knows no event '{}' on this CPU; 'showevtinfo' lists those that it does", name);
}

std::size_t counter_registers() {
  const Libpfm& libpfm = Libpfm::get();
  for (int pmu = 0; libpfm.describe_pmu != nullptr && pmu < PFM_PMU_MAX; ++pmu) {
    pfm_pmu_info_t info{};
    if (libpfm.describe_pmu(static_cast<pfm_pmu_t>(pmu), &info) == PFM_SUCCESS && info.is_present != 0 &&
        info.type == PFM_PMU_TYPE_CORE && info.num_cntrs > 0) {
      return static_cast<std::size_t>(info.num_cntrs);
    }
  }
  return 4;
}

}  // namespace wattlap
