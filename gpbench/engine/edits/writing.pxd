from gpbench.engine.edits.fitter cimport Fitter
from gpbench.engine.edits.formula cimport Formula


cdef list written(const Formula* formula, Fitter fitter, frozenset functions)
