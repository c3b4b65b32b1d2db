"""The proof checker. It has no dependency on bandits.

terms          formulas, built with Python's operators
evaluation     the evaluation of numeric functions on terms
intervals      certified enclosures, and conversion to and from sympy
encoding       the translation of terms into polynomial constraints
solver         satisfiability queries to Z3
evidence       the base class of evidence, and the checks that are executed
probability    expectations, probabilities and tail integrals
tactics        the inference rules
sums           tactics for sums
statements     theorems, definitions and assumptions
verification   the verdict that follows from a claim's dependency graph
"""
