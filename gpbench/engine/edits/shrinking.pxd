from gpbench.engine.edits.editor cimport Editor
from gpbench.engine.edits.fitter cimport Fitter
from gpbench.engine.edits.formula cimport Formula


cdef bint shrink(Editor editor) noexcept nogil
cdef bint rearrange(Editor editor) noexcept nogil
cdef bint round_numbers(Formula* formula, Fitter fitter, double tolerance, bint outermost) noexcept nogil
