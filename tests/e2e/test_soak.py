"""A seeded few of `tools/soak`. Its figures rest on timing, and so are judged only there."""

import sys

import pytest
from harness import SANITIZED, SOURCE_DIR

sys.path.append(str(SOURCE_DIR / "tools/benchmarks"))
import soak


@pytest.mark.parametrize("seed", range(12))
def test_no_fault_changes_the_status_tears_the_report_or_leaves_anything(seed):
    if SANITIZED and soak.plan_for(seed).upset == "clock step":
        pytest.skip("a sanitizer's runtime must be loaded before libfaketime")
    assert [wrong for wrong in soak.soak(seed).wrongs if not wrong[0].startswith("figure")] == []
