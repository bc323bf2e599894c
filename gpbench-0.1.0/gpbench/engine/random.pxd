from libc.stdint cimport uint32_t, uint64_t

cimport cython


@cython.final
cdef class Random:
    cdef uint64_t state

    cdef inline uint64_t bits(self) noexcept nogil:
        self.state += 0x9e3779b97f4a7c15ULL
        cdef uint64_t z = self.state
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL
        z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL
        return z ^ (z >> 31)

    cdef inline double unit(self) noexcept nogil:
        """Uniform on [0, 1)."""
        return (self.bits() >> 11) * (1.0 / 9007199254740992.0)

    cdef inline int below(self, uint32_t count) noexcept nogil:
        """Uniform on 0 .. count - 1: the top word of a 96-bit product, biased by under 2^-32."""
        cdef uint64_t z = self.bits()
        return ((z >> 32) * count + ((<uint32_t>z * <uint64_t>count) >> 32)) >> 32
