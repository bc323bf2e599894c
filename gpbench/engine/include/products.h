/* Sums of products that take one pass over the rows, with the bits of the kernels that would take several. */
#ifndef LOOPS
#include "kernels.h"

/* With TALL by WIDE dot products at once, the sums fill AVX2's registers and a load serves two or three of them. */
enum { TALL = 3, WIDE = 2 };

/* Add to out[j * pitch + k] the dot product of columns j and k, for j in [first, last) and k in [0, j].
 * The columns are `tile` apart, there are at most TALL such j, and `out` begins at the first of them.
 * It may add to out[j * pitch + j + 1] too. */
typedef void (*Products)(
    double *out, ptrdiff_t pitch, const double *columns, ptrdiff_t tile, int first, int last, ptrdiff_t rows);

/* Write the residuals, slope f - y + intercept, and return the weighted sum of their squares. */
typedef double (*WeightedError)(
    double *residuals, const double *f, const double *y, const double *weights, double slope, double intercept,
    ptrdiff_t rows);

#define AT(column) (*(Doubles *)((column) + i + k * WIDTH))
#define EACH_ROW(body) \
    ptrdiff_t i = 0; \
    for (; i + LANES <= rows; i += LANES) for (int k = 0; k < GROUP; k++) { const int64_t real = -1; body; } \
    if (i < rows) for (int k = 0; k < GROUP; k++) { const Bits real = REAL(rows - i - k * WIDTH); body; }

#define LOOPS "products.h"
#include "simd.h"

static inline Products gp_products_for(const char *set) { return BUILT_FOR(set, products); }
static inline WeightedError gp_weighted_error_for(const char *set) { return BUILT_FOR(set, weighted_error); }

#else

/* Holds a vector in a register. On x86, GCC would load it again for each product, and loads are the bottleneck. */
GP_INLINE TARGET Doubles ISA(loaded)(Doubles vector) {
#if defined(__x86_64__)
    __asm__("" : "+x"(vector));
#endif
    return vector;
}

UNROLLED void ISA(block)(
    double *out, ptrdiff_t pitch, const double *x, const double *y, ptrdiff_t tile, int tall, int wide, ptrdiff_t rows
) {
    Doubles lanes[TALL][WIDE][GROUP];
#define EACH_PAIR for (int a = 0; a < tall; a++) for (int b = 0; b < wide; b++)
    EACH_PAIR for (int k = 0; k < GROUP; k++) lanes[a][b][k] = (Doubles){0};
    EACH_ROW(
        Doubles across[WIDE];
        for (int b = 0; b < wide; b++) across[b] = ISA(loaded)(AT(y + b * tile));
        for (int a = 0; a < tall; a++) {
            const Doubles down = ISA(loaded)(AT(x + a * tile));
            for (int b = 0; b < wide; b++) lanes[a][b][k] += WHERE(real, down * across[b]);
        })
    EACH_PAIR out[a * pitch + b] += ISA(total)(lanes[a][b]);
}

static TARGET void ISA(products)(
    double *out, ptrdiff_t pitch, const double *columns, ptrdiff_t tile, int first, int last, ptrdiff_t rows
) {
    for (int k = 0; k < last; k += WIDE) {
        const int top = k > first ? k : first;
        /* Where one column is left, so is one j. */
#define BLOCK(tall, wide) ISA(block)( \
    out + (top - first) * pitch + k, pitch, columns + top * tile, columns + k * tile, tile, tall, wide, rows)
        if (k + 1 == last) BLOCK(1, 1);
        else if (last - top == 1) BLOCK(1, WIDE);
        else if (last - top == 2) BLOCK(2, WIDE);
        else BLOCK(TALL, WIDE);
    }
}

static TARGET double ISA(weighted_error)(
    double *residuals, const double *f, const double *y, const double *weights, double slope, double intercept,
    ptrdiff_t rows
) {
    Doubles lanes[GROUP] = {0};
    EACH_ROW(
        const Doubles r = AT(residuals) = slope * AT(f) - AT(y) + intercept;
        lanes[k] += WHERE(real, AT(weights) * (r * r)))
    return ISA(total)(lanes);
}

#endif
