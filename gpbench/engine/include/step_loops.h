/* The loops of steps.h, which simd.h builds once for each instruction set.
 * Every loop rounds as its scalar form would, and row i is always summed in the same lane.
 */

#define STEP(name) \
    static TARGET void name(double *out, const double *x, const double *y, const double *z, ptrdiff_t rows)
#define ROWS_A_LINE(real) (64 / (ptrdiff_t)sizeof(real))
#if defined(__clang__)
#define INDEPENDENT_ROWS _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT_ROWS _Pragma("GCC ivdep") _Pragma("GCC unroll 2")
#endif
/* An operand that a formula does not use is never read. */
#define MAP(real, body) \
    const ptrdiff_t padded = (rows + ROWS_A_LINE(real) - 1) & -ROWS_A_LINE(real); \
    INDEPENDENT_ROWS for (ptrdiff_t i = 0; i < padded; i++) ((real *)out)[i] = (body);
#define a ((const OPERAND *)x)[i]
#define b ((const OPERAND *)y)[i]
#define c ((const OPERAND *)z)[i]

#define ELEMENTWISE(opening, first, ending, second) STEP(NAMED(opening##_##ending)) { \
    const SCALAR number = opening == SCALE ? *y : 0; \
    SCALAR v; \
    (void)number; \
    MAP(SCALAR, (v = first, second)) \
}

/* Sums go a cache line at a time. The last line's padding is masked out. */
#define EACH(count) _Pragma("GCC unroll 12") for (int k = 0; k < (count) * GROUP; k++)
#define ACCUMULATE(which, term) lanes[(which) * GROUP + k] += (OPERAND)((ISA(Words))(term) & real)
#define LINES(first, body) \
    for (; row + ROWS_A_LINE(SCALAR) <= end; row += ROWS_A_LINE(SCALAR)) EACH(1) { \
        const ptrdiff_t i = row / ROWS_A_LINE(SCALAR) * GROUP + k; \
        const int32_t real = -1; \
        const OPERAND v = first; \
        body; \
    } \
    if (row < end) EACH(1) { \
        const ptrdiff_t i = row / ROWS_A_LINE(SCALAR) * GROUP + k, words = (end - row) * (sizeof(SCALAR) / 4); \
        const ISA(Words) real = ((const ISA(Words) *)(gp_real_words + 2 * LANES - words))[k]; \
        const OPERAND v = first; \
        body; \
    }

/* As the kernels of these names do. The origin of the moments is the first row's output. */
#define SUMS(opening, first, unused) \
    STEP(NAMED(opening##_SQUARED_ERROR)) { \
        const SCALAR number = opening == SCALE ? *y : 0; \
        (void)number; \
        REDUCE(1, first, const OPERAND e = v - c; ACCUMULATE(0, e * e)) \
    } \
    STEP(NAMED(opening##_MOMENTS)) { \
        const SCALAR number = opening == SCALE ? *y : 0; \
        (void)number; \
        if (isnan(out[3 * LANES])) { const ptrdiff_t i = 0; out[3 * LANES] = (first)[0]; } \
        const SCALAR origin = out[3 * LANES]; \
        REDUCE(3, first, const OPERAND d = v - origin; ACCUMULATE(0, d); ACCUMULATE(1, d * d); ACCUMULATE(2, d * c)) \
    }

#define ENTRY(opening, first, ending, second) [opening][ending] = NAMED(opening##_##ending),
#define FUSED {GP_ENDINGS(ENTRY) GP_OPENINGS(ENTRY, SQUARED_ERROR, 0) GP_OPENINGS(ENTRY, MOMENTS, 0)}

typedef int32_t ISA(Words) __attribute__((vector_size(8 * WIDTH), aligned(4), may_alias));
typedef float ISA(Floats) __attribute__((vector_size(8 * WIDTH), aligned(4), may_alias));
typedef float ISA(HalfFloats) __attribute__((vector_size(4 * WIDTH)));

/* float64 */
#define SCALAR double
#define NAMED(name) ISA(double_##name)
#define AQ sqrt
#define OPERAND double
GP_ENDINGS(ELEMENTWISE)
STEP(NAMED(fill)) { const double number = *x; MAP(double, number) }
STEP(NAMED(deliver)) { memcpy(out, x, rows * sizeof(double)); }
STEP(NAMED(other)) { (*(const Kernel *)z)(out, x, y, rows); }
#undef OPERAND
#define OPERAND Doubles
#define REDUCE(count, first, body) \
    OPERAND lanes[count * GROUP]; \
    ptrdiff_t row = 0, end = rows; \
    EACH(count) lanes[k] = ((OPERAND *)out)[k]; \
    LINES(first, body) \
    EACH(count) ((OPERAND *)out)[k] = lanes[k];
GP_OPENINGS(SUMS, 0)
static const Steps NAMED(steps)[] = {{FUSED, NAMED(fill), NAMED(deliver), NAMED(other), {NULL}}};
#undef SCALAR
#undef NAMED
#undef AQ
#undef OPERAND
#undef REDUCE

/* float32 */
#define SCALAR float
#define NAMED(name) ISA(float_##name)
#define AQ gp_inverse_root
#define OPERAND float
GP_ENDINGS(ELEMENTWISE)
STEP(NAMED(fill)) { const float number = *x; MAP(float, number) }
STEP(NAMED(deliver)) { for (ptrdiff_t i = 0; i < rows; i++) out[i] = a; }
STEP(NAMED(other)) {
    double left[STRIP], right[STRIP];
    for (ptrdiff_t start = 0; start < rows; start += STRIP) {
        const ptrdiff_t count = PADDED(rows - start < STRIP ? rows - start : STRIP);
        for (ptrdiff_t i = start; i < start + count; i++) left[i - start] = a, right[i - start] = b;
        (*(const Kernel *)z)(left, left, right, count);
        for (ptrdiff_t i = 0; i < count; i++) ((float *)out)[start + i] = left[i];
    }
}
#define OWN(name, formula) STEP(NAMED(name)) { MAP(float, formula) }
GP_SINGLE(OWN)
#define WAVE(name, turns) STEP(NAMED(name)) { \
    int far = 0; \
    for (ptrdiff_t i = 0; i < rows; i++) far |= !(fabsf(a) < GP_FAR_ANGLE); \
    if (!far) { MAP(float, gp_sinef(a, turns)) return; } \
    for (ptrdiff_t i = 0; i < rows; i++) \
        ((float *)out)[i] = fabsf(a) < GP_FAR_ANGLE ? gp_sinef(a, turns) : (float)gp_any_sine(a, turns); \
}
GP_SINGLE_WAVES(WAVE)
#undef OPERAND
#define OPERAND ISA(Floats)
#define REDUCE(count, first, body) \
    for (ptrdiff_t row = 0, end = 0; end < rows;) { \
        union { OPERAND vectors[count * GROUP]; ISA(HalfFloats) halves[count][2][GROUP]; } run; \
        OPERAND lanes[count * GROUP]; \
        EACH(count) lanes[k] = (OPERAND){0}; \
        end = end + RUN < rows ? end + RUN : rows; \
        LINES(first, body) \
        EACH(count) run.vectors[k] = lanes[k]; \
        EACH(count) ((Doubles *)out)[k] += __builtin_convertvector( \
            run.halves[k / GROUP][0][k % GROUP] + run.halves[k / GROUP][1][k % GROUP], Doubles); \
    }
GP_OPENINGS(SUMS, 0)
#define OWN_ENTRY(name, formula) [OP_##name] = NAMED(name),
static const Steps NAMED(steps)[] = {
    {FUSED, NAMED(fill), NAMED(deliver), NAMED(other), {GP_SINGLE(OWN_ENTRY) GP_SINGLE_WAVES(OWN_ENTRY)}}};
#undef SCALAR
#undef NAMED
#undef AQ
#undef OPERAND
#undef REDUCE

#undef a
#undef b
#undef c
