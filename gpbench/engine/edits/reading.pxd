from gpbench.engine.edits.formula cimport Formula
from gpbench.engine.tree cimport Tree


cdef bint read(Formula* formula, Tree tree) except -1
