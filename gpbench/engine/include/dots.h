/* Several dot products in one pass over a vector, each with the bits of the `dot` kernel.
 * One alone waits for each addition; several fill that wait. */
#ifndef LOOPS
#include "kernels.h"

/* With the vector's own, their sums take 12 of AVX2's 16 registers. */
enum { AT_ONCE = 5 };

/* Put in `out` the products of x, times `scale` unless that is NULL, with one or more vectors that lie `stride`
 * apart. Return its product with itself. Nothing needs padding. */
#define DOTS(name) double name( \
    double *out, const double *x, const double *scale, const double *others, ptrdiff_t stride, ptrdiff_t count, \
    ptrdiff_t rows)
typedef DOTS((*Dots));

#define AT(vector) (*(Doubles *)((vector) + i + k * WIDTH))

#define LOOPS "dots.h"
#include "simd.h"

static inline Dots gp_dots_for(const char *set) { return BUILT_FOR(set, dots); }

#else

UNROLLED DOTS(ISA(few_dots)) {
    Doubles sums[AT_ONCE + 1][GROUP] = {{{0}}};
    ptrdiff_t i = 0;
    for (; i + LANES <= rows; i += LANES) for (int k = 0; k < GROUP; k++) {
        Doubles own = AT(x);
        if (scale) own *= AT(scale);
        for (int j = 0; j < count; j++) sums[j][k] += own * AT(others + j * stride);
        sums[count][k] += own * own;
    }
    double lanes[AT_ONCE + 1][LANES];
    for (int j = 0; j <= count; j++) for (int k = 0; k < GROUP; k++) *(Doubles *)(lanes[j] + k * WIDTH) = sums[j][k];
    for (int lane = 0; lane < (rows & (LANES - 1)); lane++) {
        const double own = scale ? x[i + lane] * scale[i + lane] : x[i + lane];
        for (int j = 0; j < count; j++) lanes[j][lane] += own * others[j * stride + i + lane];
        lanes[count][lane] += own * own;
    }
    for (int j = 0; j < count; j++) out[j] = gp_total(lanes[j]);
    return gp_total(lanes[count]);
}

static TARGET DOTS(ISA(dots)) {
#define FEW(count) ISA(few_dots)(out, x, scale, others, stride, count, rows)
    for (; count > AT_ONCE; count -= AT_ONCE, out += AT_ONCE, others += AT_ONCE * stride) FEW(AT_ONCE);
    return count == 5 ? FEW(5) : count == 4 ? FEW(4) : count == 3 ? FEW(3) : count == 2 ? FEW(2) : FEW(1);
}

#endif
