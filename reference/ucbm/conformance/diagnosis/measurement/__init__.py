"""Measure each component from transcripts, given the observed behaviour of the others.

The sub-phases, found without assuming an index:
    marks, segmentation, resets, boundaries, runs, run_table
UCB1 and MOSS within a sub-phase:
    statistics_models, decisions, formulas, explanations, overflows, deviations, index_analysis,
    allocation_result, allocation
Thompson within a sub-phase:
    posterior_table, posteriors, own_samples
The index against the statistics, across allocators:
    shared_statistics
The lengths of the sub-phases and of the rounds:
    budget, rounds
The memories, given the forwarded arms and the counts:
    tracking, schedule, recommendation, handovers, ties
All of these, combined:
    components, instruments, structure, analysis
"""
