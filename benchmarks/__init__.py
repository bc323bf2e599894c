"""Measurements of speed, memory and robustness. docs/performance.md holds their latest figures."""
