"""Decide whether an implementation's pulls are valid. The paper level, from the bottom up:

readings       the accepted interpretations of an index
observed_run   what the pulls reveal of a run, and the invariants on its memories
violations     one type for each way to break an invariant
allocation     the Allocation invariant, one pull at a time
run_monitor    one run, under one plan of rounds
boundaries     whether other sub-phase boundaries explain a violation
judge          the public Judge: one monitor for each plan of rounds
blocks         the same verdicts on arrays of pulls, with block_statistics and width_ranges
"""
