/* The types of the inner loops, and the table that holds one instruction set's. */
#ifndef GP_KERNELS_H
#define GP_KERNELS_H

#include <stddef.h>
#include "primitives.h"

/* Buffers are padded to whole groups of LANES rows, so element-wise loops need no remainder. */
#define LANES 8
#define PADDED(rows) (((rows) + LANES - 1) & -(ptrdiff_t)LANES)

/* Rows in a buffer on the stack. */
#define STRIP 64

/* output (x - centre) + target y + offset */
typedef struct { double output, centre, target, offset; } Blend;

/* `out` may be `x` or `y`. A reduction adds to the lanes in `out`. */
typedef void (*Kernel)(double *out, const double *x, const double *y, ptrdiff_t rows);
typedef void (*Adjoint)(
    double *out, const double *adjoint, const double *x, const double *y, const double *value, ptrdiff_t rows);

typedef struct {
    Kernel vectors, scalar_left, scalar_right;
    Adjoint adjoint[2];
} Primitive;

typedef struct {
    Primitive primitive[OP_COUNT];
    Kernel fill, copy, sum, dot, squared_error, moments;
    void (*combine)(double *out, const double *x, const double *y, Blend blend, ptrdiff_t rows);
} Kernels;

static inline double gp_total(const double *lane) {
    return ((lane[0] + lane[1]) + (lane[2] + lane[3])) + ((lane[4] + lane[5]) + (lane[6] + lane[7]));
}

#endif
