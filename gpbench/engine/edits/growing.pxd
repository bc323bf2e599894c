from gpbench.engine.edits.editor cimport Editor


cdef bint insert_best(Editor editor) noexcept nogil
cdef bint change_blindly(Editor editor) noexcept nogil
cdef int bracket(Editor editor) noexcept nogil
cdef void relax(Editor editor) noexcept nogil
