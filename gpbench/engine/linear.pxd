cdef double[::1] least_squares(double[:, ::1] basis, Py_ssize_t rows, double dependent=*)
cdef double[:, ::1] orthogonalise(double[:, ::1] basis, Py_ssize_t rows, double dependent)
