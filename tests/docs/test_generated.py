"""What the manual generates is fresh."""

from tests.docs import fault_table
from tests.support.processes import ROOT, run_cli


def test_every_fault_is_caught_at_both_levels_where_the_table_says():
    assert fault_table.PAGE.read_text() == fault_table.build_page(), (
        "run: python -m tests.docs.fault_table"
    )


def test_the_walkthrough_s_picture_is_the_product_s(tmp_path):
    run_cli("explain", "ucb-m-ucb1-sweep-dethroned", "--picture", tmp_path / "memory.svg")
    assert (tmp_path / "memory.svg").read_bytes() == (ROOT / "docs/memory.svg").read_bytes()
