/* The path from a tree's root to one constant, run in one call: down for the derivative of the squared error, and up
 * for a trial value. A strip of rows stays in registers all the way. The bits are those of the kernels.
 */
#ifndef LOOPS
#include "kernels.h"

/* What the operand on the path is to its function. An OPERAND's function is left to its own kernels. That role is 0,
 * so every function that the table below omits has it. From ADDEND on, the adjoint changes at most its sign. */
typedef enum { OPERAND, FACTOR, DIVIDEND, DIVISOR, ADDEND, MINUEND, SUBTRAHEND } Role;

static const unsigned char gp_roles[OP_COUNT][2] = {
    [OP_add] = {ADDEND, ADDEND},
    [OP_sub] = {MINUEND, SUBTRAHEND},
    [OP_mul] = {FACTOR, FACTOR},
    [OP_div] = {DIVIDEND, DIVISOR},
    [OP_pdiv] = {DIVIDEND, DIVISOR},
};

/* The divisor that gives 1. No number equals NaN. */
static const double gp_protected_at[OP_COUNT] = {[OP_div] = NAN, [OP_pdiv] = 0};

typedef struct {
    int role, side; /* of its operand on the path, where the left side is 0 */
    double protected_at;
    const Primitive *primitive;
    double *value;         /* the node's outputs */
    double *trial, *spare; /* room for a trial's, and for the next trial's if this one is kept */
    const double *other;   /* the outputs of its operand that is off the path, or NULL */
} Link;

typedef struct {
    Link *root, *constant; /* the ends of an array */
    const Link **factors;  /* those with a role before ADDEND, from the root down */
    int factor_count;
    const double *target;
    ptrdiff_t rows;
} Path;

/* The sum of the constant's adjoints when the root's are the residuals, but for its sign. */
typedef double (*Descend)(const Path *path);
/* Fill the trial's tiles, and return the sum of the squared errors. Give up once that reaches `limit`. */
typedef double (*Ascend)(const Path *path, double value, double limit);

enum { HELD = 8 }; /* vectors in a strip; the last may have one more, which would cost as much alone */

/* The empty statement hides the address. Otherwise GCC loads a strip before the switch on a role, and spills it. */
#define STRIP_AT(name, tile) Doubles *name = (Doubles *)((tile) + start); __asm__ volatile("" : "+r"(name));
/* The strips of a link's left and right operand, of which the one on the path is in this tile. */
#define OPERANDS(link, tile) \
    (link->side ? link->other : tile) + start, (link->side || !link->other ? tile : link->other) + start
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
    for (int i = 0; i < path->factor_count; i++) {
        const Link *link = path->factors[i];
        if (link->role == FACTOR) {
            STRIP_AT(y, link->other)
            EACH g[k] *= y[k];
        } else if (link->role == DIVIDEND) {
            STRIP_AT(y, link->other)
            EACH g[k] = WHERE((Bits)(y[k] != link->protected_at), g[k] / y[k]);
        } else if (link->role == DIVISOR) {
            STRIP_AT(x, link[1].value) STRIP_AT(f, link->value)
            EACH g[k] = WHERE((Bits)(x[k] != link->protected_at), g[k] * f[k] / x[k]);
        } else {
            Doubles above[HELD + GROUP] = {{0}}, below[HELD + GROUP];
            EACH above[k] = g[k];
            link->primitive->adjoint[link->side](
                (double *)below, (double *)above, OPERANDS(link, link[1].value), link->value + start, count * WIDTH);
            EACH g[k] = below[k];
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

GP_INLINE TARGET Doubles ISA(quotient)(Doubles a, Doubles b, double protected_at) {
    const Bits protect = (Bits)(b == protected_at);
    return (Doubles)(((Bits)(a / b) & ~protect) | ((int64_t)gp_bits(1) & protect));
}

UNROLLED void ISA(ascend_strip)(const Path *path, double value, ptrdiff_t start, int count, Doubles *lanes) {
    const Link *link = path->constant, *root = path->root;
    Doubles x[HELD + 1];
    EACH x[k] = value - (Doubles){0};
    for (;;) {
        STRIP_AT(trial, link->trial)
        EACH trial[k] = x[k];
        if (link == root) break;
        switch ((--link)->role) {
#define ROLE(role, formula) case role: { STRIP_AT(y, link->other) EACH x[k] = formula; break; }
            ROLE(ADDEND, x[k] + y[k])
            ROLE(MINUEND, x[k] - y[k])
            ROLE(SUBTRAHEND, y[k] - x[k])
            ROLE(FACTOR, x[k] * y[k])
            ROLE(DIVIDEND, ISA(quotient)(x[k], y[k], link->protected_at))
            ROLE(DIVISOR, ISA(quotient)(y[k], x[k], link->protected_at))
            default: {
                link->primitive->vectors(link->trial + start, OPERANDS(link, link[1].trial), count * WIDTH);
                STRIP_AT(f, link->trial)
                EACH x[k] = f[k];
            }
        }
    }
    STRIP_AT(target, path->target)
    EACH x[k] = (x[k] - target[k]) * (x[k] - target[k]);
    ADD_TO_LANES(x)
}

static TARGET double ISA(ascend)(const Path *path, double value, double limit) {
    Doubles lanes[GROUP] = {0};
    for (ptrdiff_t start = 0;;) {
        NEXT_STRIP(ISA(ascend_strip)(path, value, start, count, lanes))
        const double error = ISA(total)(lanes);
        if (start >= path->rows || error >= limit) return error; /* more rows can only add to it */
    }
}

#endif
