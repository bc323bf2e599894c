/* The path from a tree's root to one constant, run in one call: down for the derivative of the squared error, and up
 * for a trial value. A strip of rows stays in registers all the way. The bits are those of the kernels.
 */
#ifndef LOOPS
#include "kernels.h"

/* What the operand on the path is to its function. From FACTOR on, the adjoint changes by more than its sign. */
typedef enum { UNKNOWN, ADDEND, MINUEND, SUBTRAHEND, FACTOR, DIVIDEND, DIVISOR } Role;

static const unsigned char gp_roles[OP_COUNT][2] = {
    [OP_add] = {ADDEND, ADDEND},
    [OP_sub] = {MINUEND, SUBTRAHEND},
    [OP_mul] = {FACTOR, FACTOR},
    [OP_div] = {DIVIDEND, DIVISOR},
    [OP_pdiv] = {DIVIDEND, DIVISOR},
};

/* The divisor that gives 1. No number equals NaN. */
static const double gp_poles[OP_COUNT] = {[OP_div] = NAN, [OP_pdiv] = 0};

typedef struct Link {
    int node, role;
    double pole;
    double *value, *spare;   /* the node's outputs, and room for a trial's */
    double *other;           /* the outputs of its operand that is off the path */
    const struct Link *next; /* the nearest link below with a role from FACTOR on, or NULL */
} Link;

typedef struct {
    Link *root, *constant; /* the ends of an array */
    const Link *first;     /* with a role from FACTOR on, or NULL */
    double *target;
    ptrdiff_t rows;
} Path;

/* The sum of the constant's adjoints when the root's are the residuals, but for its sign. */
typedef double (*Descend)(const Path *path);
/* Fill the spare tiles, and put the squared error's lanes in `sums`. Give up with 0 once it reaches `limit`. */
typedef int (*Ascend)(const Path *path, double value, double limit, double *sums);

enum { HELD = 8 }; /* vectors in a strip; the last may have one more, which would cost as much alone */

/* The empty statement hides the address. Otherwise GCC loads a strip before the switch on a role, and spills it. */
#define STRIP_AT(name, tile) Doubles *name = (Doubles *)((tile) + start); __asm__ volatile("" : "+r"(name));
#define EACH for (int k = 0; k < count; k++)
#define ADD_TO_LANES(x) \
    x[count - 1] = WHERE(REAL(path->rows - start - (count - 1) * WIDTH), x[count - 1]); \
    EACH lanes[k % GROUP] += x[k];

/* Each length of strip gets its own code, in which the loops over k unroll. */
#define STRIP_OF(length, body) case length: { enum { count = length }; body; start += count * WIDTH; break; }
#define NEXT_STRIP(body) \
    switch ((size_t)(path->rows - start + WIDTH - 1) / WIDTH) { \
        STRIP_OF(1, body) STRIP_OF(2, body) STRIP_OF(3, body) STRIP_OF(4, body) \
        STRIP_OF(5, body) STRIP_OF(6, body) STRIP_OF(7, body) STRIP_OF(HELD + 1, body) \
        default: STRIP_OF(HELD, body) \
    }

#define LOOPS "path.h"
#include "simd.h"

static Descend gp_descend_for(const char *set) { return BUILT_FOR(set, descend); }
static Ascend gp_ascend_for(const char *set) { return BUILT_FOR(set, ascend); }

#else

UNROLLED void ISA(descend_strip)(const Path *path, ptrdiff_t start, int count, Doubles *lanes) {
    Doubles g[HELD + 1];
    STRIP_AT(output, path->root->value) STRIP_AT(target, path->target)
    EACH g[k] = output[k] - target[k];
    for (const Link *link = path->first; link; link = link->next) {
        if (link->role == FACTOR) {
            STRIP_AT(y, link->other)
            EACH g[k] *= y[k];
        } else if (link->role == DIVIDEND) {
            STRIP_AT(y, link->other)
            EACH g[k] = WHERE((Bits)(y[k] != link->pole), g[k] / y[k]);
        } else {
            STRIP_AT(x, link[1].value) STRIP_AT(f, link->value)
            EACH g[k] = WHERE((Bits)(x[k] != link->pole), g[k] * f[k] / x[k]);
        }
    }
    ADD_TO_LANES(g)
}

static TARGET double ISA(descend)(const Path *path) {
    Doubles lanes[GROUP] = {0};
    for (ptrdiff_t start = 0; start < path->rows;)
        NEXT_STRIP(ISA(descend_strip)(path, start, count, lanes))
    return ISA(total)(lanes);
}

GP_INLINE TARGET Doubles ISA(quotient)(Doubles a, Doubles b, double pole) {
    const Bits protect = (Bits)(b == pole);
    return (Doubles)(((Bits)(a / b) & ~protect) | ((int64_t)gp_bits(1) & protect));
}

UNROLLED void ISA(ascend_strip)(const Path *path, double value, ptrdiff_t start, int count, Doubles *lanes) {
    const Link *link = path->constant, *root = path->root;
    Doubles x[HELD + 1];
    EACH x[k] = value - (Doubles){0};
    for (;;) {
        STRIP_AT(spare, link->spare)
        EACH spare[k] = x[k];
        if (link == root) break;
        switch ((--link)->role) {
#define ROLE(role, formula) case role: { STRIP_AT(y, link->other) EACH x[k] = formula; break; }
            ROLE(ADDEND, x[k] + y[k])
            ROLE(MINUEND, x[k] - y[k])
            ROLE(SUBTRAHEND, y[k] - x[k])
            ROLE(FACTOR, x[k] * y[k])
            ROLE(DIVIDEND, ISA(quotient)(x[k], y[k], link->pole))
            ROLE(DIVISOR, ISA(quotient)(y[k], x[k], link->pole))
        }
    }
    STRIP_AT(target, path->target)
    EACH x[k] = (x[k] - target[k]) * (x[k] - target[k]);
    ADD_TO_LANES(x)
}

static TARGET int ISA(ascend)(const Path *path, double value, double limit, double *sums) {
    Doubles lanes[GROUP] = {0};
    for (ptrdiff_t start = 0; start < path->rows;) {
        NEXT_STRIP(ISA(ascend_strip)(path, value, start, count, lanes))
        if (ISA(total)(lanes) >= limit) return 0; /* more rows can only add to it */
    }
    for (int k = 0; k < GROUP; k++) ((Doubles *)sums)[k] = lanes[k];
    return 1;
}

#endif
