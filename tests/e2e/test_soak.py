"""A seeded few of `tools/soak`. Its figures rest on timing, and so are judged only there."""

import sys

import pytest
from harness import SANITIZED, SOURCE_DIR

sys.path.append(str(SOURCE_DIR / "tools/benchmarks"))
import soak


# Those through amd-smi alone take half a minute each.
@pytest.mark.parametrize("seed", [seed for seed in range(14) if soak.plan_for(seed).faces != "amd-smi"])
def test_no_fault_changes_the_status_tears_the_report_or_leaves_anything(seed):
    if SANITIZED and soak.plan_for(seed).upset == "clock step":
        pytest.skip("a sanitizer's runtime must be loaded before libfaketime")
    assert [wrong for wrong in soak.soak(seed).wrongs if not wrong[0].startswith("figure")] == []
