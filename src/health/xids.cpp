#include <algorithm>

#include "health/card_checks.hpp"

namespace wattlap {
namespace {

struct XidKind {
  std::vector<int> codes;
  bool fatal;
  const char* meaning;
};

}  // namespace

Finding judge_xid(int xid) {
  // As DCGM grades them.
  static const std::vector<XidKind> kinds{
      {{48, 95, 140}, true, "an ECC error that could not be contained"},
      {{64}, true, "a memory row that could not be remapped"},
      {{74}, true, "an NVLink error"},
      {{79}, true, "a fall off the bus"},
      {{119, 120}, true, "a fault of its firmware processor"},
      {{94}, false, "a contained ECC error"},
      {{31, 32, 43, 63}, false, "a memory fault, which a faulty program can also cause"},
      {{38, 39, 42}, false, "a bus fault"},
      {{60, 61, 62}, false, "a thermal or controller fault"},
      {{54, 56, 57, 58, 78}, false, "a power fault"},
      {{67, 73, 121, 137}, false, "a link fault"},
      {{93}, false, "an InfoROM fault"}};
  for (const XidKind& kind : kinds) {
    if (std::count(kind.codes.begin(), kind.codes.end(), xid) == 0) continue;
    return {kind.fatal ? Finding::Outcome::fail : Finding::Outcome::warn,
            fmt::format("it reported XID {}, {} (none is expected); {}", xid, kind.meaning,
                        kind.fatal ? "drain and reset it" : "if that recurs, run 'wattlap diag --level 2'")};
  }
  // A program's own fault, and the clean-up after a program was killed.
  if (xid == 13 || xid == 45) return {};
  return {Finding::Outcome::warn,
          fmt::format("it reported XID {} (none is expected); look it up in NVIDIA's catalogue", xid)};
}

}  // namespace wattlap
