/* The inner loops. dispatch.h includes this file once for each instruction set, with ISA(name),
 * TARGET and WIDTH defined. Every loop rounds as its scalar form would, so all sets give the same bits.
 */

#define KERNEL(name) static TARGET void ISA(name)(double *out, const double *x, const double *y, ptrdiff_t rows)
#define ADJOINT(name) static TARGET void ISA(name)( \
    double *out, const double *adjoint, const double *x, const double *y, const double *value, ptrdiff_t rows)

#define FORWARD_ROW(left, right, formula) { const double a = left, b = right; (void)b; out[i] = formula; }
#define BACKWARD_ROW(formula) { \
    const double g = adjoint[i], a = x[i], b = y[i], f = value[i]; \
    (void)a, (void)b, (void)f; \
    out[i] = formula; \
}
#define FORWARD(left, right, formula) EACH_ROW FORWARD_ROW(left, right, formula)
#define BACKWARD(formula) EACH_ROW BACKWARD_ROW(formula)

/* GCC 12 does not vectorise pow's conditions on a fixed exponent, so that is spread over a strip of rows. */
#define SPREAD_RIGHT(kernel) { \
    double spread[STRIP]; \
    for (int i = 0; i < STRIP; i++) spread[i] = c; \
    for (ptrdiff_t i = 0; i < rows; i += STRIP) kernel(out + i, x + i, spread, rows - i < STRIP ? rows - i : STRIP); \
}

#define BINARY(name, formula, left, right) \
    KERNEL(name) { FORWARD(x[i], y[i], formula) } \
    KERNEL(name##_scalar_left) { const double c = *x; FORWARD(c, y[i], formula) } \
    KERNEL(name##_scalar_right) { \
        const double c = *y; \
        if (OP_##name == OP_pow) SPREAD_RIGHT(ISA(name)) else { FORWARD(x[i], c, formula) } \
    } \
    ADJOINT(name##_left) { BACKWARD(left) } \
    ADJOINT(name##_right) { BACKWARD(right) }
GP_BINARY(BINARY)

#define UNARY(name, formula, left) \
    KERNEL(name) { FORWARD(x[i], 0, formula) } \
    ADJOINT(name##_left) { BACKWARD(left) }
GP_UNARY(UNARY)

static TARGET int ISA(has_huge_angle)(const double *x, ptrdiff_t rows) {
    int64_t count = 0;
    for (ptrdiff_t i = 0; i < PADDED(rows); i++) count += !(fabs(x[i]) < GP_HUGE_ANGLE);
    return count != 0;
}

#define SINE(a, turns) (huge ? gp_any_sine(a, turns) : gp_near_sine(a, turns))
#define TANGENT(a) (huge ? gp_any_tangent(a) : gp_near_tangent(a))
#define EITHER_RANGE(row) \
    if (ISA(has_huge_angle)(x, rows)) { enum { huge = 1 }; for (ptrdiff_t i = 0; i < PADDED(rows); i++) row } \
    else { enum { huge = 0 }; EACH_ROW row }
#define PERIODIC(name, formula, left) \
    KERNEL(name) { EITHER_RANGE(FORWARD_ROW(x[i], 0, formula)) } \
    ADJOINT(name##_left) { EITHER_RANGE(BACKWARD_ROW(left)) }
GP_PERIODIC(PERIODIC)

KERNEL(fill) { const double c = *x; FORWARD(c, 0, a) }
KERNEL(copy) { memcpy(out, x, rows * sizeof(double)); }

static TARGET void ISA(combine)(double *out, const double *x, const double *y, Blend blend, ptrdiff_t rows) {
    FORWARD(x[i], y[i], blend.output * (a - blend.centre) + blend.target * b + blend.offset)
}

/* Row i always goes to lane i % LANES, so a sum depends on neither the vector width nor the block size.
 * The vectors are explicit because GCC 12 shuffles across rows when left to itself: `moments` took 1.4 ns a row. */
typedef double ISA(Vector) __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));
typedef int64_t ISA(Mask) __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));

#define AT(pointer) (*(const ISA(Vector) *)((pointer) + i + k * WIDTH))
#define EACH_VECTOR(count) _Pragma("GCC unroll 12") for (int k = 0; k < (count) * LANES / WIDTH; k++)
#define ADD(which, term) lanes[(which) * LANES / WIDTH + k] += (ISA(Vector))((ISA(Mask))(term) & real)
#define REDUCE(sums, body) \
    ISA(Vector) lanes[sums * LANES / WIDTH]; \
    ptrdiff_t i = 0; \
    EACH_VECTOR(sums) lanes[k] = AT(out); \
    for (; i + LANES <= rows; i += LANES) EACH_VECTOR(1) { const int64_t real = -1; body; } \
    if (i < rows) EACH_VECTOR(1) { \
        const ISA(Mask) real = *(const ISA(Mask) *)(gp_real_rows + LANES - (rows - i) + k * WIDTH); \
        body; \
    } \
    EACH_VECTOR(sums) *(ISA(Vector) *)(out + k * WIDTH) = lanes[k];

KERNEL(sum) { REDUCE(1, ADD(0, AT(x))) }
KERNEL(dot) { REDUCE(1, ADD(0, AT(x) * AT(y))) }
KERNEL(squared_error) { REDUCE(1, const ISA(Vector) e = AT(x) - AT(y); ADD(0, e * e)) }

/* Sums of d, d^2 and d y, where d is the output less the first row's, so that an offset cannot cancel. */
KERNEL(moments) {
    if (isnan(out[3 * LANES])) out[3 * LANES] = x[0];
    const double origin = out[3 * LANES];
    REDUCE(3, const ISA(Vector) d = AT(x) - origin; ADD(0, d); ADD(1, d * d); ADD(2, d * AT(y)))
}

#define BINARY_ENTRY(name, ...) [OP_##name] = \
    {ISA(name), ISA(name##_scalar_left), ISA(name##_scalar_right), {ISA(name##_left), ISA(name##_right)}},
#define UNARY_ENTRY(name, ...) [OP_##name] = {ISA(name), NULL, NULL, {ISA(name##_left), NULL}},

static const Kernels ISA(kernels) = {
    {GP_BINARY(BINARY_ENTRY) GP_UNARY(UNARY_ENTRY) GP_PERIODIC(UNARY_ENTRY)},
    ISA(fill), ISA(copy), ISA(sum), ISA(dot), ISA(squared_error), ISA(moments), ISA(combine),
};

#undef ISA
#undef TARGET
#undef WIDTH
