"""Explain a trace decision by decision, in the paper's terms."""
