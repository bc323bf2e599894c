/* exp, log, tanh, sin and cos within 2 ulp, from IEEE arithmetic alone.
 *
 * A C library's versions differ between machines in the last bit, which would change a whole run.
 * These have no branches, so a loop over them vectorises. Polynomials are Taylor series, cut where
 * the next term is below a tenth of an ulp on the reduced range.
 */
#ifndef GP_ELEMENTARY_H
#define GP_ELEMENTARY_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define GP_INLINE static inline __attribute__((always_inline))

/* Adding this rounds a small number to an integer, which then stands in the sum's low bits. */
#define GP_ROUNDER 0x1.8p52
#define GP_LN2_HIGH 0x1.62e42fefa2p-1 /* 40 bits, so its product with an exponent is exact */
#define GP_LN2_LOW 0x1.9ef35793c7673p-41
#define GP_LOG2_E 0x1.71547652b82fep0
#define GP_HUGE_ANGLE 0x1p20

GP_INLINE uint64_t gp_bits(double x) { uint64_t u; memcpy(&u, &x, 8); return u; }
GP_INLINE double gp_double(uint64_t u) { double x; memcpy(&x, &u, 8); return x; }
GP_INLINE double gp_power_of_two(double k) { return gp_double(gp_bits(k + (GP_ROUNDER + 1023)) << 52); }
GP_INLINE double gp_choose(uint64_t mask, double set, double clear) {
    return gp_double((gp_bits(set) & mask) | (gp_bits(clear) & ~mask));
}

/* Return a + b and add its rounding error to *error (Knuth's two-sum). */
GP_INLINE double gp_two_sum(double a, double b, double *error) {
    double sum = a + b, part = sum - a;
    *error += (a - (sum - part)) + (b - part);
    return sum;
}

/* (e^r - 1 - r) / r^2, for |r| <= log(2) / 2. */
GP_INLINE double gp_exp_series(double r) {
    double r2 = r * r, r4 = r2 * r2;
    return ((1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120)))
        + r4 * (((1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880)))
        + r4 * ((1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800))));
}

/* x 2^k, in two factors, because 2^k itself is out of range for the largest and the subnormal results. */
GP_INLINE double gp_scale(double x, double k) {
    double half = (k * 0.5 + GP_ROUNDER) - GP_ROUNDER;
    return x * gp_power_of_two(half) * gp_power_of_two(k - half);
}

GP_INLINE double gp_exp(double x) {
    x = x > 710 ? 710 : x;
    x = x < -746 ? -746 : x;
    double k = (x * GP_LOG2_E + GP_ROUNDER) - GP_ROUNDER;
    double high = x - k * GP_LN2_HIGH, low = k * GP_LN2_LOW, r = high - low;
    return gp_scale(1 + (high + (r * r * gp_exp_series(r) - low)), k);
}

/* Return f and set *k, so that x = 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). */
GP_INLINE double gp_fraction(double x, double *k) {
    double normal = x < 0x1p-1022 ? x * 0x1p54 : x;
    uint64_t exponent = (gp_bits(normal) + (gp_bits(1) - gp_bits(0x1.6a09e667f3bcdp-1))) >> 52;
    double f = gp_double(gp_bits(normal) - ((exponent - 1023) << 52)) - 1;
    *k = gp_double(gp_bits(0x1p52) | exponent) - (x < 0x1p-1022 ? 0x1p52 + 1077 : 0x1p52 + 1023);
    return f;
}

GP_INLINE double gp_log(double x) {
    double k, f = gp_fraction(x, &k);
    /* log(1 + f) = 2 atanh(s) = f - s (f - series), which keeps the exact f as its leading term. */
    double s = f / (2 + f), z = s * s, z2 = z * z, z4 = z2 * z2;
    double series = z * (((2. / 3 + z * (2. / 5)) + z2 * (2. / 7 + z * (2. / 9)))
        + z4 * (((2. / 11 + z * (2. / 13)) + z2 * (2. / 15 + z * (2. / 17))) + z4 * (2. / 19 + z * (2. / 21))));
    double result = (k * GP_LN2_HIGH + f) - (s * (f - series) - k * GP_LN2_LOW);
    result = x < INFINITY ? result : x;
    result = x < 0 ? NAN : result;
    return x == 0 ? -INFINITY : result;
}

GP_INLINE double gp_tanh(double x) {
    /* Below 1, ten terms of Lambert's continued fraction, multiplied out; above, 1 - 2 / (e^2x + 1). */
    double a = fabs(x), z = a * a;
    double top = a * z * (218243025 + z * (16081065 + z * (289575 + z * (1430 + z))));
    double bottom = 654729075 + z * (310134825 + z * (18918900 + z * (315315 + z * (1485 + z))));
    double grown = gp_exp(2 * a) + 1;
    return copysign((a < 1 ? a : 1) - (a < 1 ? top : 2) / (a < 1 ? bottom : grown), x);
}

/* r + tail + quadrant pi/2, with |r| <= pi/4 and a tail below r's last bit. */
typedef struct { double r, tail; uint64_t quadrant; } Angle;

/* sin(r + tail) - r */
GP_INLINE double gp_sine_excess(double r, double tail) {
    double z = r * r, z2 = z * z, z4 = z2 * z2;
    double odd = ((-1. / 6 + z * (1. / 120)) + z2 * (-1. / 5040 + z * (1. / 362880)))
        + z4 * ((-1. / 39916800 + z * (1. / 6227020800)) + z2 * (-1. / 1307674368000 + z * (1. / 355687428096000)));
    return r * z * odd + tail;
}

/* 1 - cos(r + tail) */
GP_INLINE double gp_versine(double r, double tail) {
    double z = r * r, z2 = z * z, z4 = z2 * z2;
    double even = ((1. / 24 - z * (1. / 720)) + z2 * (1. / 40320 - z * (1. / 3628800)))
        + z4 * ((1. / 479001600 - z * (1. / 87178291200)) + z2 * (1. / 20922789888000));
    return 0.5 * z - (z2 * even - r * tail);
}

GP_INLINE double gp_reduced_sine(Angle angle, int turns) {
    double sine = angle.r + gp_sine_excess(angle.r, angle.tail), cosine = 1 - gp_versine(angle.r, angle.tail);
    uint64_t quadrant = angle.quadrant + turns;
    return gp_double(gp_bits(gp_choose(0 - (quadrant & 1), cosine, sine)) ^ ((quadrant & 2) << 62));
}

/* For |x| < GP_HUGE_ANGLE. Pi/2 comes in pieces of 33 bits, whose multiples are exact. */
GP_INLINE Angle gp_near_angle(double x) {
    double rounded = x * 0x1.45f306dc9c883p-1 + GP_ROUNDER, k = rounded - GP_ROUNDER;
    double tail = -k * 0x1.b839a252049c1p-104;
    double r = gp_two_sum(x - k * 0x1.921fb544p0, -k * 0x1.0b4611a6p-34, &tail);
    r = gp_two_sum(r, -k * 0x1.3198a2ep-69, &tail);
    return (Angle){r, tail, gp_bits(rounded)};
}

/* Two words of zeros, then the binary digits of 2/pi. */
static const uint32_t gp_two_over_pi[] = {
    0, 0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561,
    0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
    0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f,
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab};

/* For any larger finite x, by Payne and Hanek's reduction. */
static inline Angle gp_huge_angle(double x) {
    /* Earlier digits of 2/pi only add whole turns. The next 192 give 2 bits of quadrant and 190 of fraction. */
    uint64_t mantissa = (gp_bits(x) & 0xfffffffffffff) | 0x10000000000000, product[8] = {0};
    int first = (int)(gp_bits(fabs(x)) >> 52) - 1075 - 2 + 64;
    for (int i = 0; i < 6; i++) {
        const uint32_t *word = gp_two_over_pi + first / 32 + 5 - i;
        uint64_t digits = (uint32_t)(((uint64_t)word[0] << 32 | word[1]) >> (32 - first % 32));
        uint64_t low = digits * (uint32_t)mantissa;
        product[i] += (uint32_t)low;
        product[i + 1] += (low >> 32) + digits * (mantissa >> 32) + (product[i] >> 32);
    }
    uint32_t top = (uint32_t)product[5] + (1u << 29); /* rounds to the nearest quadrant */
    double tail = 0, fraction = (top & 0x3fffffff) * 0x1p-30 - 0.5, unit = 0x1p-62;
    for (int i = 4; i >= 0; i--, unit *= 0x1p-32)
        fraction = gp_two_sum(fraction, (uint32_t)product[i] * unit, &tail);
    double r = fraction * 0x1.921fb54442d18p0;
    tail = fma(fraction, 0x1.921fb54442d18p0, -r) + fraction * 0x1.1a62633145c07p-54 + tail * 0x1.921fb54442d18p0;
    return x > 0 ? (Angle){r, tail, top >> 30} : (Angle){-r, -tail, 0 - (top >> 30)};
}

/* sin(x + turns pi/2) for |x| < GP_HUGE_ANGLE. */
GP_INLINE double gp_near_sine(double x, int turns) {
    double result = gp_reduced_sine(gp_near_angle(x), turns);
    return turns == 0 && x == 0 ? x : result;
}

static inline double gp_any_sine(double x, int turns) {
    if (fabs(x) < GP_HUGE_ANGLE) return gp_near_sine(x, turns);
    return isfinite(x) ? gp_reduced_sine(gp_huge_angle(x), turns) : NAN;
}

#endif
