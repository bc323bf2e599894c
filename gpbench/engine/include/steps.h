/* What one step of the machine's program can do, for each instruction set and both precisions.
 *
 * A step has an opening, which makes a value of x and y, and an ending, which takes that value and z. Two operations
 * in one loop save a store, a load and a call, and a cheap one runs while the divider works.
 */
#ifndef GP_STEPS_H
#define GP_STEPS_H

#include "kernels.h"
#include "single.h"

/* Pointers are to doubles in float32 too, where each stands for two rows. */
typedef void (*StepKernel)(double *out, const double *x, const double *y, const double *z, ptrdiff_t rows);

/* SCALE multiplies by the one number at y. */
enum { LOAD, ADD, SUB, MUL, DIV, SCALE, OPENINGS };
/* SUB_FROM and DIV_INTO have z on the left. AQ_PART is aq's divisor, or in float32 the reciprocal of that. */
enum { STORE, THEN_ADD, THEN_SUB, THEN_MUL, THEN_DIV, SUB_FROM, DIV_INTO, AQ_PART, SQUARED_ERROR, MOMENTS, ENDINGS };

/* In float32, rows are summed in runs of this many, and the runs in float64. A block is a whole number of runs. */
enum { RUN = 128 };

typedef struct {
    StepKernel fused[OPENINGS][ENDINGS];
    StepKernel fill, deliver; /* from one double to all rows; from the rows to doubles */
    StepKernel other;         /* any primitive, by the float64 kernel at z */
    StepKernel own[OP_COUNT]; /* the primitives that float32 has its own code for */
} Steps;

#define GP_OPENINGS(X, ...) \
    X(LOAD, a, __VA_ARGS__) X(ADD, a + b, __VA_ARGS__) X(SUB, a - b, __VA_ARGS__) X(MUL, a * b, __VA_ARGS__) \
    X(DIV, a / b, __VA_ARGS__) X(SCALE, a * number, __VA_ARGS__)
#define GP_ENDINGS(X) \
    GP_OPENINGS(X, STORE, v) GP_OPENINGS(X, THEN_ADD, v + c) GP_OPENINGS(X, THEN_SUB, v - c) \
    GP_OPENINGS(X, THEN_MUL, v * c) GP_OPENINGS(X, THEN_DIV, v / c) GP_OPENINGS(X, SUB_FROM, c - v) \
    GP_OPENINGS(X, DIV_INTO, c / v) GP_OPENINGS(X, AQ_PART, AQ(1 + v * v))

static const int32_t gp_real_words[4 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

#endif
