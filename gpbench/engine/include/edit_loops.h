/* The inner loops of engine/edits. They take whole groups of LANES rows, and give the same bits on every CPU. */
#ifndef LOOPS
#include "kernels.h"

enum { CHANGES_SIGN = 0, POSITIVE = 1, NEGATIVE = -1 };
/* With a block's own length and its product with the residuals, their sums fill 8 of AVX2's 16 registers. */
enum { DIRECTIONS = 6 };
enum { AT_A_TIME = 4 }; /* dot products; one alone waits for each addition */

typedef struct {
    /* c x y */
    void (*product)(double *out, const double *x, const double *y, double c, ptrdiff_t rows);
    /* x + c y */
    void (*sum)(double *out, const double *x, const double *y, double c, ptrdiff_t rows);
    /* |x|^(halves / 2), with the sign of x if the power is odd */
    void (*simple_power)(double *out, const double *x, int halves, int is_odd, ptrdiff_t rows);
    /* The same for any exponent, given log |x|. */
    void (*any_power)(double *out, const double *x, const double *logs, double exponent, int is_odd, ptrdiff_t rows);
    /* The adjoint of a power's base x, from its value f and its own adjoint g. */
    void (*base_adjoint)(double *out, const double *g, const double *f, const double *x, double exponent, ptrdiff_t rows);
    /* The products of x with so many vectors, which follow one another. */
    void (*dots)(double *out, const double *x, const double *others, int count, ptrdiff_t rows);
    int (*sign)(const double *x, ptrdiff_t rows);
    /* For each block times `scale`: its product with the residuals, and its squared length outside an orthonormal basis,
     * or 0 if that is lost in rounding. Blocks come in groups of LANES, which hold one row after another. */
    void (*screen)(
        double *along, double *outside, const double *blocks, ptrdiff_t count, const double *scale,
        const double *residuals, const double *basis, int directions, ptrdiff_t rows);
} EditLoops;

#define GP_UNSEEN 1e-13 /* screening subtracts squared lengths, and so cannot see a smaller share */
#define EACH_GROUP for (ptrdiff_t i = 0; i < rows; i += WIDTH)
#define ROWS(vector) (*(Doubles *)((vector) + i))
#define SIGN_BIT INT64_MIN

#define LOOPS "edit_loops.h"
#include "simd.h"

static inline const EditLoops *gp_edit_loops_for(const char *set) { return BUILT_FOR(set, edit_loops); }

#else

static TARGET void ISA(product)(double *out, const double *x, const double *y, double c, ptrdiff_t rows) {
    EACH_GROUP ROWS(out) = c * ROWS(x) * ROWS(y);
}

static TARGET void ISA(sum)(double *out, const double *x, const double *y, double c, ptrdiff_t rows) {
    EACH_GROUP ROWS(out) = ROWS(x) + c * ROWS(y);
}

static TARGET void ISA(simple_power)(double *out, const double *x, int halves, int is_odd, ptrdiff_t rows) {
    const int count = halves < 0 ? -halves : halves;
    const int64_t kept = is_odd ? SIGN_BIT : 0;
    EACH_GROUP {
        const Doubles size = WHERE(INT64_MAX, ROWS(x));
        Doubles power = 1 - (Doubles){0};
        if (count % 2) for (int k = 0; k < WIDTH; k++) power[k] = sqrt(size[k]);
        for (int k = 0; k < count / 2; k++) power *= size;
        if (halves < 0) power = 1 / power;
        ROWS(out) = (Doubles)((Bits)power | ((Bits)ROWS(x) & kept));
    }
}

static TARGET void ISA(any_power)(
    double *restrict out, const double *restrict x, const double *restrict logs, double exponent, int is_odd,
    ptrdiff_t rows
) {
    const double of_zero = exponent > 0 ? 0 : INFINITY;
    const uint64_t kept = is_odd ? SIGN_BIT : 0;
    for (ptrdiff_t i = 0; i < PADDED(rows); i++) {
        const double power = gp_double(gp_bits(gp_exp(exponent * logs[i])) | (gp_bits(x[i]) & kept));
        out[i] = x[i] == 0 ? of_zero : power;
    }
}

static TARGET void ISA(base_adjoint)(
    double *out, const double *g, const double *f, const double *x, double exponent, ptrdiff_t rows
) {
    EACH_GROUP ROWS(out) = WHERE((Bits)(ROWS(x) != 0), exponent * ROWS(g) * (ROWS(f) / ROWS(x)));
}

/* The sum of a set of lanes, by halves, as a CPU adds them fastest. */
GP_INLINE TARGET double ISA(folded)(const Doubles *lanes) {
    typedef double Four __attribute__((vector_size(32)));
    typedef double Two __attribute__((vector_size(16)));
    union { Doubles own[GROUP]; Four fours[2]; } eight;
    for (int k = 0; k < GROUP; k++) eight.own[k] = lanes[k];
    const union { Four own; Two twos[2]; } four = {eight.fours[0] + eight.fours[1]};
    const Two two = four.twos[0] + four.twos[1];
    return two[0] + two[1];
}

UNROLLED void ISA(some_dots)(double *out, const double *x, const double *others, int count, ptrdiff_t rows) {
    Doubles sums[AT_A_TIME][GROUP] = {{{0}}};
    for (ptrdiff_t start = 0; start < rows; start += LANES) for (int k = 0; k < GROUP; k++) {
        const ptrdiff_t i = start + k * WIDTH;
        for (int j = 0; j < count; j++) sums[j][k] += ROWS(x) * ROWS(others + j * rows);
    }
    for (int j = 0; j < count; j++) out[j] = ISA(folded)(sums[j]);
}

static TARGET void ISA(dots)(double *out, const double *x, const double *others, int count, ptrdiff_t rows) {
    for (; count >= AT_A_TIME; count -= AT_A_TIME, out += AT_A_TIME, others += AT_A_TIME * rows)
        ISA(some_dots)(out, x, others, AT_A_TIME, rows);
    if (count == 3) ISA(some_dots)(out, x, others, 3, rows);
    if (count == 2) ISA(some_dots)(out, x, others, 2, rows);
    if (count == 1) ISA(some_dots)(out, x, others, 1, rows);
}

static TARGET int ISA(sign)(const double *x, ptrdiff_t rows) {
    Bits below = {0}, above = {0};
    EACH_GROUP below |= (Bits)(ROWS(x) < 0), above |= (Bits)(ROWS(x) > 0);
    int64_t is_below = 0, is_above = 0;
    for (int k = 0; k < WIDTH; k++) is_below |= below[k], is_above |= above[k];
    return !is_below ? POSITIVE : is_above ? CHANGES_SIGN : NEGATIVE;
}

/* Add up, for one vector of blocks, their squared products with some directions. With `along`, do the rest too. */
UNROLLED void ISA(project)(
    Doubles *inside, Doubles *along, Doubles *length, const double *blocks, const double *scale,
    const double *residuals, const double *basis, int directions, ptrdiff_t rows
) {
    Doubles sums[DIRECTIONS] = {{0}}, with_residuals = {0}, with_itself = {0};
    for (ptrdiff_t row = 0; row < rows; row++) {
        const Doubles scaled = scale[row] * *(const Doubles *)(blocks + row * LANES);
        for (int j = 0; j < directions; j++) sums[j] += basis[j * rows + row] * scaled;
        if (along) with_residuals += residuals[row] * scaled, with_itself += scaled * scaled;
    }
    for (int j = 0; j < directions; j++) *inside += sums[j] * sums[j];
    if (along) *along = with_residuals, *length = with_itself;
}

static TARGET void ISA(screen)(
    double *along, double *outside, const double *blocks, ptrdiff_t count, const double *scale,
    const double *residuals, const double *basis, int directions, ptrdiff_t rows
) {
    for (ptrdiff_t i = 0; i < count; i += WIDTH) {
        const double *own = blocks + i / LANES * LANES * rows + i % LANES;
        Doubles inside = {0}, product, length;
        int done = 0;
        for (; directions - done > DIRECTIONS; done += DIRECTIONS)
            ISA(project)(&inside, NULL, NULL, own, scale, NULL, basis + done * rows, DIRECTIONS, rows);
#define LAST(n) case n: ISA(project)(&inside, &product, &length, own, scale, residuals, basis + done * rows, n, rows); break;
        switch (directions - done) { default: LAST(0) LAST(1) LAST(2) LAST(3) LAST(4) LAST(5) LAST(6) }
        ROWS(along) = product;
        ROWS(outside) = WHERE((Bits)(length - inside > GP_UNSEEN * length), length - inside);
    }
}

static const EditLoops ISA(edit_loops)[] = {{
    ISA(product), ISA(sum), ISA(simple_power), ISA(any_power), ISA(base_adjoint), ISA(dots), ISA(sign),
    ISA(screen),
}};

#endif
