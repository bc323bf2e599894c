/* Builds the inner loops for each instruction set, so that one binary suits every CPU. */
#include "kernels.h"

#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif
#define EACH_ROW const ptrdiff_t padded = PADDED(rows); INDEPENDENT for (ptrdiff_t i = 0; i < padded; i++)

/* A window on this masks the padding out of a last group of rows. */
static const int64_t gp_real_rows[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};

#define ISA(name) baseline_##name
#define TARGET
#define WIDTH 2
#include "loops.h"

#if defined(__x86_64__)
#define ISA(name) avx2_##name
#define TARGET __attribute__((target("avx2")))
#define WIDTH 4
#include "loops.h"

#define ISA(name) avx512_##name
#define TARGET __attribute__((target("avx512f,avx512dq")))
#define WIDTH 8
#include "loops.h"
#endif

/* The kernels of level 0 (baseline), 1 (AVX2) or 2 (AVX-512), or NULL if this CPU cannot run them. */
static const Kernels *gp_kernels(int level) {
#if defined(__x86_64__)
    if (level == 1 && __builtin_cpu_supports("avx2")) return &avx2_kernels;
    if (level == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) return &avx512_kernels;
#endif
    return level == 0 ? &baseline_kernels : NULL;
}

static int gp_is_amd(void) {
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return 0;
#endif
}

/* One primitive on one pair of numbers, with the bits that its loop gives. */
static double gp_apply(const Kernels *kernels, int op, double a, double b) {
    const int huge = 1;
    switch (op) {
#define CASE(name, formula, ...) case OP_##name: return formula;
        GP_PRIMITIVES(CASE)
    }
    double out[LANES], x[LANES] = {a}, y[LANES] = {b};
    kernels->primitive[op].vectors(out, x, y, 1);
    return out[0];
}
