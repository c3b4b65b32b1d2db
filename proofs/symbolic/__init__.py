"""A symbolic interpreter for a subset of Python. It has no knowledge of the code that it verifies.

A *harness* is a Python function that chooses arbitrary inputs, assumes hypotheses, calls the code
and proves conclusions (`intrinsics`). `verifier` interprets it along every path, and sends each
condition to a solver. In reading order:

- `terms`, `axioms`, `instantiation`, `solver`: the logic, and its decision procedure.
- `values`, `paths`: symbolic values, and the facts of one execution path.
- `operators`, `primitives`, `expressions`, `statements`, `interpreter`: the semantics of Python.
"""
