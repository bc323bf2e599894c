"""Scratch memory that grows on demand and starts on a cache line."""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy


cdef struct Buffer:
    void* allocation
    void* start
    size_t capacity


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """Return room for `size` bytes, which keeps what the buffer held."""
    cdef Buffer grown
    if size > buffer.capacity or buffer.start == NULL:
        grown.capacity = max(size, 2 * buffer.capacity)
        grown.allocation = malloc(grown.capacity + 64)
        if grown.allocation == NULL:
            with gil:
                raise MemoryError()
        grown.start = <void*>((<size_t>grown.allocation + 63) & ~<size_t>63)
        if buffer.start != NULL:
            memcpy(grown.start, buffer.start, buffer.capacity)
        free(buffer.allocation)
        buffer[0] = grown
    return buffer.start


cdef inline void release(Buffer* buffer) noexcept nogil:
    free(buffer.allocation)
