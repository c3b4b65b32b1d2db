"""Reproduce the paper's experiments (Sections 4.2 and 5.2, Appendices B and D).

plan              the settings of Figures 2 to 6 and Tables 1 and 2
store             checkpoints of finished settings, from which a reproduction resumes
hypothesis_tests  paired t-tests, and the verdict that they give
statements        the paper's statements on its results, as comparisons
figures           the figures and tables, as plots and data
report            report.md and verdicts.json
reproduction      simulate, resume and publish
"""
