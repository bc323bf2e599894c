/* pow within 2 ulp, in the manner of elementary.h, with the special values of C's.
 *
 * It is exp(y log x), where y multiplies the logarithm's error by up to 745, so that is carried in two doubles.
 */
#ifndef GP_POWER_H
#define GP_POWER_H

#include "elementary.h"

GP_INLINE double gp_upper_half(double x) { return gp_double(gp_bits(x) & ~(uint64_t)0x7ffffff); }

/* Return a b and add its rounding error to *error (Dekker's product). */
GP_INLINE double gp_two_product(double a, double b, double *error) {
    double product = a * b, a1 = gp_upper_half(a), a2 = a - a1, b1 = gp_upper_half(b), b2 = b - b1;
    *error += (((a1 * b1 - product) + a1 * b2) + a2 * b1) + a2 * b2;
    return product;
}

/* Return log x, for a finite x above 0, and put its next dozen bits in *low. */
GP_INLINE double gp_long_log(double x, double *low) {
    /* log(1 + f) = 2 s + s^3 (2/3 + 2/5 s^2 + ...), where s = f / (2 + f). */
    double k, f = gp_fraction(x, &k), bottom = 2 + f, inverse = 1 / bottom, s = f * inverse, error = 0;
    double back = gp_two_product(s, bottom, &error);
    double s_low = (((f - back) - error) - s * ((2 - bottom) + f)) * inverse;
    double z_low = 2 * s * s_low, z = gp_two_product(s, s, &z_low), z2 = z * z, z4 = z2 * z2;
    double cube_low = z_low * s + z * s_low, cube = gp_two_product(z, s, &cube_low);
    double rest = ((2. / 7 + z * (2. / 9)) + z2 * (2. / 11 + z * (2. / 13)))
        + z4 * (((2. / 15 + z * (2. / 17)) + z2 * (2. / 19 + z * (2. / 21))) + z4 * (2. / 23 + z * (2. / 25)));
    double series_low = 0x1.5555555555555p-55 + z_low * (2. / 5);
    double series = gp_two_sum(2. / 3, z * (2. / 5 + z * rest), &series_low);
    double tail = (cube * series_low + cube_low * series) + (2 * s_low + k * GP_LN2_LOW);
    double term = gp_two_product(cube, series, &tail);
    double sum = gp_two_sum(gp_two_sum(k * GP_LN2_HIGH, 2 * s, &tail), term, &tail), result = sum + tail;
    *low = (sum - result) + tail;
    return result;
}

/* e^(x + low). It rounds only once to speak of, so that a power that a double can hold, such as 3^2, is exact. */
GP_INLINE double gp_long_exp(double x, double low) {
    low = fabs(x) < 746 ? low : 0;
    x = x > 710 ? 710 : x;
    x = x < -746 ? -746 : x;
    double k = (x * GP_LOG2_E + GP_ROUNDER) - GP_ROUNDER, r_low = 0;
    double r = gp_two_sum(x - k * GP_LN2_HIGH, low - k * GP_LN2_LOW, &r_low), sum = 1 + r;
    return gp_scale(sum + ((((1 - sum) + r) + r_low * sum) + r * r * gp_exp_series(r)), k);
}

/* How far a number that is not negative lies from the nearest whole one. */
GP_INLINE double gp_off_whole(double x) { return x < 0x1p52 ? fabs(((x + 0x1p52) - 0x1p52) - x) : 0; }

GP_INLINE double gp_pow(double x, double y) {
    /* Beyond 2^70 every exponent is even and gives 0, 1 or infinity. */
    double a = fabs(x), exponent = fabs(y) > 0x1p70 ? copysign(0x1p70, y) : y;
    double log_low, logarithm = gp_long_log(a, &log_low), low = exponent * log_low;
    double high = gp_two_product(exponent, logarithm, &low), result = gp_long_exp(high, low);
    double if_negative = gp_off_whole(fabs(y)) == 0 ? result : NAN;
    result = x < 0 ? if_negative : result;
    double limit = y < 0 ? 1 / a : a; /* of a base that is 0, infinite or NaN */
    result = a < INFINITY ? result : limit;
    result = a == 0 ? limit : result;
    result = gp_off_whole(0.5 * fabs(y)) == 0.5 ? copysign(result, x) : result;
    result = y == y ? result : NAN;
    result = x == 1 ? 1 : result;
    return y == 0 ? 1 : result;
}

#endif
