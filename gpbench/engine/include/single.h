/* Primitives in float32, good to about six digits, from IEEE arithmetic alone as in elementary.h.
 * Those that are not listed here are computed in float64 and rounded.
 */
#ifndef GP_SINGLE_H
#define GP_SINGLE_H

#include "elementary.h"

#define GP_ROUNDERF 0x1.8p23f
#define GP_LN2F_HIGH 0x1.62e4p-1f
#define GP_LN2F_LOW 0x1.7f7d1cp-20f
#define GP_FAR_ANGLE 4096

GP_INLINE uint32_t gp_word(float x) { uint32_t u; memcpy(&u, &x, 4); return u; }
GP_INLINE float gp_float(uint32_t u) { float x; memcpy(&x, &u, 4); return x; }
GP_INLINE float gp_power_of_twof(float k) { return gp_float(gp_word(k + (GP_ROUNDERF + 127)) << 23); }

/* 1 / sqrt(x) for x of at least 1. The CPU's own estimate differs between makers, so the first guess comes from
 * halving the exponent, with Kadlec's constants (2010). Two of Newton's steps follow, whose scales are merged. */
GP_INLINE float gp_inverse_root(float x) {
    const double scale = 0.703952253;
    float y = gp_float(0x5f1ffff9 - (gp_word(x) >> 1));
    y = y * (2.38924456f - x * y * y);
    return y * ((float)(1.5000003 * scale) - (float)(0.5 * scale * scale * scale) * x * y * y);
}

GP_INLINE float gp_expf(float x) {
    x = x > 89 ? 89 : x;
    x = x < -104 ? -104 : x;
    float k = (x * (float)GP_LOG2_E + GP_ROUNDERF) - GP_ROUNDERF, half = (k * 0.5f + GP_ROUNDERF) - GP_ROUNDERF;
    float r = (x - k * GP_LN2F_HIGH) - k * GP_LN2F_LOW, z = r * r;
    float series = (1.f / 2 + r * (1.f / 6)) + z * ((1.f / 24 + r * (1.f / 120)) + z * (1.f / 720));
    return (1 + (r + z * series)) * gp_power_of_twof(half) * gp_power_of_twof(k - half);
}

GP_INLINE float gp_logf(float x) {
    float normal = x < 0x1p-126f ? x * 0x1p25f : x;
    uint32_t exponent = (gp_word(normal) + (gp_word(1) - gp_word(0x1.6a09e6p-1f))) >> 23;
    float f = gp_float(gp_word(normal) - ((exponent - 127) << 23)) - 1;
    float k = (float)(int32_t)exponent - (x < 0x1p-126f ? 152 : 127), s = f / (2 + f), z = s * s;
    float series = z * ((2.f / 3 + z * (2.f / 5)) + z * z * (2.f / 7 + z * (2.f / 9)));
    float result = (k * GP_LN2F_HIGH + f) - (s * (f - series) - k * GP_LN2F_LOW);
    result = x < INFINITY ? result : x;
    result = x < 0 ? NAN : result;
    return x == 0 ? -INFINITY : result;
}

GP_INLINE float gp_tanhf(float x) {
    /* Below 1, six terms of Lambert's continued fraction. */
    float size = fabsf(x), z = x * x, grown = gp_expf(2 * size) + 1;
    float top = size * z * (3465 + z * (189 + z)), bottom = 10395 + z * (4725 + z * (210 + z));
    return copysignf((size < 1 ? size : 1) - (size < 1 ? top : 2) / (size < 1 ? bottom : grown), x);
}

/* sin(x + turns pi/2) for |x| < GP_FAR_ANGLE. Pi comes in pieces of 12 bits, whose multiples are exact. */
GP_INLINE float gp_sinef(float x, int turns) {
    float rounded = (x * 0x1.45f306p-2f + 0.5f * turns) + GP_ROUNDERF, k = (rounded - GP_ROUNDERF) - 0.5f * turns;
    float r = ((x - k * 0x1.922p1f) + k * 0x1.2aep-17f) + k * 0x1.de973ep-30f, z = r * r, z2 = z * z;
    float odd = (-1.f / 6 + z * (1.f / 120)) + z2 * ((-1.f / 5040 + z * (1.f / 362880)) + z2 * (-1.f / 39916800));
    return gp_float(gp_word(r + r * z * odd) ^ (gp_word(rounded) << 31));
}

/* A function reads both operands first. A read under the condition keeps NEON and SSE from vectorising the loop. */
GP_INLINE float gp_pdivf(float a, float b) { return b == 0 ? 1 : a / b; }

#define GP_SINGLE(X) \
    X(pdiv,   gp_pdivf(a, b)) \
    X(square, a * a) \
    X(cube,   a * a * a) \
    X(abs,    fabsf(a)) \
    X(inv,    1 / a) \
    X(sqrt,   sqrtf(a)) \
    X(psqrt,  sqrtf(fabsf(a))) \
    X(exp,    gp_expf(a)) \
    X(log,    gp_logf(a)) \
    X(plog,   a == 0 ? 0 : gp_logf(fabsf(a))) \
    X(tanh,   gp_tanhf(a))

#define GP_SINGLE_WAVES(X) X(sin, 0) X(cos, 1)

#endif
