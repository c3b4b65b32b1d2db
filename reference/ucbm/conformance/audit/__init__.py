"""Judge a saved log, in time linear in its rows and in memory independent of them.

options      the options, and the settings that they give
pulls        one run of a log, as arrays of numbered arms
attempts     one pass over a run, at one tolerance: paper_level, exact_level
verdicts     the tolerances to try, and the evidence that a pass requires
other_settings, failure_diagnosis   what explains a failure
report, text the result, for programs and for a terminal
log_audit    all runs of a log
"""
