/* sinh, cosh, log10 and erf within 2 ulp, in the manner of elementary.h. */
#ifndef GP_SPECIAL_H
#define GP_SPECIAL_H

#include "power.h"

#define GP_LN10 0x1.26bb1bbb55516p1

/* It rounds only once to speak of, so that a power of ten has a whole logarithm. */
GP_INLINE double gp_log10(double x) {
    double low, logarithm = gp_long_log(x, &low), special = x < 0 ? NAN : x == 0 ? -INFINITY : x;
    double error = low * 0x1.bcb7b1526e50ep-2 + logarithm * 0x1.95355baaafad3p-57; /* the two parts of 1 / log(10) */
    double product = gp_two_product(logarithm, 0x1.bcb7b1526e50ep-2, &error), result = product + error;
    result = x < INFINITY ? result : special;
    return x > 0 ? result : special;
}

/* e^x / 2, for x >= 0. It stays finite a little further than e^x does. */
GP_INLINE double gp_half_exp(double x) {
    x = x > 711 ? 711 : x;
    double k = (x * GP_LOG2_E + GP_ROUNDER) - GP_ROUNDER;
    double high = x - k * GP_LN2_HIGH, low = k * GP_LN2_LOW, r = high - low;
    return gp_scale(1 + (high + (r * r * gp_exp_series(r) - low)), k - 1);
}

GP_INLINE double gp_cosh(double x) {
    double half = gp_half_exp(fabs(x));
    return half + 0.25 / half;
}

/* Below 1 the two exponentials would cancel, so Taylor's series stands in. */
GP_INLINE double gp_sinh(double x) {
    double a = fabs(x), z = a * a, z2 = z * z, z4 = z2 * z2, half = gp_half_exp(a);
    double series = ((1. / 6 + z * (1. / 120)) + z2 * (1. / 5040 + z * (1. / 362880)))
        + z4 * ((1. / 39916800 + z * (1. / 6227020800)) + z2 * (1. / 1307674368000 + z * (1. / 355687428096000)));
    return copysign(a < 1 ? a + a * z * series : half - 0.25 / half, x);
}

/* Chebyshev interpolants, from mpmath.chebyfit. Below 1, erf(a) / a - 1 in powers of a^2. */
static const double gp_erf_series[] = {
    0x1.06eba8214db69p-3, -0x1.812746b0379e6p-2, 0x1.ce2f21a042b30p-4, -0x1.b82ce31284e00p-6,
    0x1.565bcd0dbaa38p-8, -0x1.c02db3dac435fp-11, 0x1.f9a321d5b8e1ep-14, -0x1.f4d1e3183f7aep-17,
    0x1.b9df224ca4b97p-20, -0x1.5f1ecb6f0764cp-23, 0x1.f7b4bf3b13964p-27, -0x1.389d4f2641625p-30,
    0x1.05ffd737fb32ep-34,
};
/* From 1 to 6, past which erf rounds to 1: e^(a^2) (1 - erf(a)) in powers of (a - 3) / (a + 3). */
static const double gp_erf_tail_series[] = {
    0x1.6e9827d229d2dp-3, -0x1.4e102b9cf8513p-2, 0x1.f6ff204105975p-3, -0x1.336ffbef08b52p-3,
    0x1.258b13b01793fp-4, -0x1.8fa58eb5d84e7p-6, 0x1.17c838eedb88ap-8, 0x1.73101e7556a26p-11,
    -0x1.39084cb001ad2p-11, 0x1.7ba10334165eap-15, 0x1.0cac64cf08cb6p-14, -0x1.af854b573b9d1p-17,
    -0x1.0bc21cb4f942ep-17, 0x1.1c21e19aa6c5bp-19, 0x1.523269bb1d46ep-20, -0x1.24cdd513fcda3p-22,
    -0x1.008efb840f3cfp-22, -0x1.bd674a4b37efep-26,
};

#define GP_HORNER(result, series, x) \
    double result = 0; \
    _Pragma("GCC unroll 20") for (int k = sizeof(series) / sizeof(double) - 1; k >= 0; k--) result = result * x + series[k];

GP_INLINE double gp_erf(double x) {
    double a = fabs(x) > 6 ? 6 : fabs(x), z = a * a, t = (a - 3) / (a + 3);
    GP_HORNER(excess, gp_erf_series, z)
    GP_HORNER(tail, gp_erf_tail_series, t)
    return copysign(a < 1 ? a + a * excess : 1 - gp_exp(-z) * tail, x);
}

#endif
