/* Builds the header that LOOPS names for each instruction set, with ISA(name), TARGET and WIDTH defined. */
#include "kernels.h"

#define VECTORS(set, width) \
    typedef double set##_Doubles __attribute__((vector_size(8 * width), aligned(8), may_alias)); \
    typedef int64_t set##_Bits __attribute__((vector_size(8 * width), aligned(8), may_alias)); \
    GP_INLINE TARGET double set##_total(const set##_Doubles *lanes) { \
        double lane[LANES]; \
        for (int i = 0; i < LANES; i++) lane[i] = lanes[i / width][i % width]; \
        return gp_total(lane); \
    }
#define Doubles ISA(Doubles)
#define Bits ISA(Bits)
#define GROUP (LANES / WIDTH) /* vectors that hold one set of lanes */

/* For a function that each caller is to have its own build of, with constant bounds. The sanitizers do without. */
#if defined(__SANITIZE_ADDRESS__)
#define UNROLLED static __attribute__((noinline)) TARGET
#else
#define UNROLLED GP_INLINE TARGET
#endif

/* A mask for a vector that begins so many rows before the end of the data, which leaves out the padding. */
static const int64_t gp_mask_window[3 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
#define REAL(rows) (*(const Bits *)(gp_mask_window + LANES - ((rows) < LANES ? (rows) : LANES)))
#define WHERE(mask, x) ((Doubles)((Bits)(x) & (mask)))

#define ISA(name) baseline_##name
#define TARGET
#define WIDTH 2
VECTORS(baseline, WIDTH)
#include LOOPS
#undef ISA
#undef TARGET
#undef WIDTH

#if defined(__x86_64__)
#define ISA(name) avx2_##name
#define TARGET __attribute__((target("avx2")))
#define WIDTH 4
VECTORS(avx2, WIDTH)
#include LOOPS
#undef ISA
#undef TARGET
#undef WIDTH

#define ISA(name) avx512_##name
#define TARGET __attribute__((target("avx512f,avx512dq")))
#define WIDTH 8
VECTORS(avx512, WIDTH)
#include LOOPS
#undef ISA
#undef TARGET
#undef WIDTH

/* The build of a loop for the set that has this name. */
#define BUILT_FOR(set, name) \
    (!strcmp(set, "avx512") ? avx512_##name : !strcmp(set, "avx2") ? avx2_##name : baseline_##name)
#else
#define BUILT_FOR(set, name) baseline_##name
#endif
