/* The kernels of primitives that are defined as formulas of the built-in ones.
 *
 * They run the formula with the built-in kernels, a strip of rows at a time, so a value has the bits of the formula
 * written out.
 */
#include "kernels.h"

enum { DEFINITION_NODES = 100 };

typedef struct {
    int op, left, right; /* a unary term has its operand twice */
    int reads;           /* 1 if the first argument is below it, plus 2 if the second is */
    double value;        /* of a constant */
} Term;

/* In postfix order. */
typedef struct {
    const Kernels *kernels;
    int size;
    Term terms[DEFINITION_NODES];
} Definition;

typedef struct {
    double memory[DEFINITION_NODES][STRIP] __attribute__((aligned(64)));
    const double *value[DEFINITION_NODES];
} Strip;

static Definition gp_definitions[2 * DEFINABLE];

static void gp_evaluate(const Definition *formula, Strip *strip, const double *x, const double *y, ptrdiff_t rows) {
    for (int i = 0; i < formula->size; i++) {
        const Term *term = formula->terms + i;
        strip->value[i] = strip->memory[i];
        if (term->op == OP_variable)
            strip->value[i] = term->reads == 1 ? x : y;
        else if (term->op == OP_constant)
            formula->kernels->fill(strip->memory[i], &term->value, NULL, rows);
        else
            formula->kernels->primitive[term->op].vectors(
                strip->memory[i], strip->value[term->left], strip->value[term->right], rows);
    }
}

/* `scalar` is 1 if x is one number for all rows, and 2 if y is. */
static __attribute__((noinline)) void gp_forward(
    double *out, const double *x, const double *y, ptrdiff_t rows, const Definition *formula, int scalar
) {
    Strip strip;
    double filled[STRIP];
    if (scalar) formula->kernels->fill(filled, scalar == 1 ? x : y, NULL, STRIP);
    for (ptrdiff_t start = 0; start < rows; start += STRIP) {
        ptrdiff_t count = rows - start < STRIP ? rows - start : STRIP;
        gp_evaluate(formula, &strip, scalar == 1 ? filled : x + start, scalar == 2 ? filled : y + start, count);
        memmove(out + start, strip.value[formula->size - 1], PADDED(count) * sizeof(double));
    }
}

/* Add to `sum` what reaches one argument from term i, whose adjoint is g. */
static void gp_descend(
    const Definition *formula, const Strip *strip, int i, const double *g, int argument, double *sum, ptrdiff_t rows
) {
    const Term *term = formula->terms + i;
    const Primitive *primitives = formula->kernels->primitive;
    if (term->op == OP_variable && term->reads == argument) primitives[OP_add].vectors(sum, sum, g, rows);
    for (int side = 0; side < gp_arity[term->op]; side++) {
        int operand = side ? term->right : term->left;
        double adjoint[STRIP];
        if (!(formula->terms[operand].reads & argument)) continue;
        primitives[term->op].adjoint[side](
            adjoint, g, strip->value[term->left], strip->value[term->right], strip->value[i], rows);
        gp_descend(formula, strip, operand, adjoint, argument, sum, rows);
    }
}

static __attribute__((noinline)) void gp_backward(
    double *out, const double *g, const double *x, const double *y, ptrdiff_t rows, const Definition *formula,
    int argument
) {
    Strip strip;
    for (ptrdiff_t start = 0; start < rows; start += STRIP) {
        ptrdiff_t count = rows - start < STRIP ? rows - start : STRIP;
        double sum[STRIP] = {0};
        gp_evaluate(formula, &strip, x + start, y + start, count);
        gp_descend(formula, &strip, formula->size - 1, g + start, argument, sum, count);
        memcpy(out + start, sum, PADDED(count) * sizeof(double));
    }
}

/* A kernel is a bare function, so each opcode needs its own, which only say whose formula to run. */
#define GP_FORWARD(name, place, scalar) \
    static void name(double *out, const double *x, const double *y, ptrdiff_t rows) { \
        gp_forward(out, x, y, rows, gp_definitions + place, scalar); \
    }
#define GP_BACKWARD(name, place, argument) \
    static void name( \
        double *out, const double *g, const double *x, const double *y, const double *value, ptrdiff_t rows \
    ) { gp_backward(out, g, x, y, rows, gp_definitions + place, argument); }
#define GP_ENTRANCES(t, u) \
    GP_FORWARD(unary_##t##u, 10 * t + u, 0) \
    GP_BACKWARD(unary_left_##t##u, 10 * t + u, 1) \
    GP_FORWARD(binary_##t##u, DEFINABLE + 10 * t + u, 0) \
    GP_FORWARD(scalar_left_##t##u, DEFINABLE + 10 * t + u, 1) \
    GP_FORWARD(scalar_right_##t##u, DEFINABLE + 10 * t + u, 2) \
    GP_BACKWARD(left_##t##u, DEFINABLE + 10 * t + u, 1) \
    GP_BACKWARD(right_##t##u, DEFINABLE + 10 * t + u, 2)
GP_DEFINABLE(GP_ENTRANCES)

#define GP_UNARY_ROW(t, u) {unary_##t##u, NULL, NULL, {unary_left_##t##u, NULL}},
#define GP_BINARY_ROW(t, u) {binary_##t##u, scalar_left_##t##u, scalar_right_##t##u, {left_##t##u, right_##t##u}},
static const Primitive gp_defined[2 * DEFINABLE] = {GP_DEFINABLE(GP_UNARY_ROW) GP_DEFINABLE(GP_BINARY_ROW)};
