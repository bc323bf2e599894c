/* tan, asin, acos and atan within 2 ulp, in the manner of elementary.h. */
#ifndef GP_TRIGONOMETRY_H
#define GP_TRIGONOMETRY_H

#include "elementary.h"

#define GP_RIGHT_ANGLE 0x1.921fb54442d18p0
#define GP_RIGHT_ANGLE_LOW 0x1.1a62633145c07p-54

/* Sine over cosine, corrected by what rounding took from each. */
GP_INLINE double gp_reduced_tangent(Angle angle) {
    double rise = gp_sine_excess(angle.r, angle.tail), fall = gp_versine(angle.r, angle.tail);
    double sine = angle.r + rise, sine_low = ((angle.r - sine) + rise) - angle.tail * fall;
    double cosine = 1 - fall, cosine_low = (1 - cosine) - fall;
    uint64_t odd = 0 - (angle.quadrant & 1);
    double bottom = gp_choose(odd, sine, cosine), ratio = gp_choose(odd, -cosine, sine) / bottom;
    return ratio + (gp_choose(odd, -cosine_low, sine_low) - ratio * gp_choose(odd, sine_low, cosine_low)) / bottom;
}

GP_INLINE double gp_near_tangent(double x) {
    double result = gp_reduced_tangent(gp_near_angle(x));
    return x == 0 ? x : result;
}

static inline double gp_any_tangent(double x) {
    if (fabs(x) < GP_HUGE_ANGLE) return gp_near_tangent(x);
    return isfinite(x) ? gp_reduced_tangent(gp_huge_angle(x)) : NAN;
}

/* (f(t) - t) / t^3 in powers of t^2, for |t| <= 1/2. Taylor's series would be twice as long, so these are
 * Chebyshev interpolants, from mpmath.chebyfit. */
static const double gp_asin_series[] = {
    0x1.5555555555556p-3, 0x1.3333333332ecap-4, 0x1.6db6db6e31f13p-5, 0x1.f1c71c1db0623p-6,
    0x1.6e8bb1c8209a2p-6, 0x1.1c4d35cf95421p-6, 0x1.c9cf07674736ap-7, 0x1.782651caa6547p-7,
    0x1.52420b04b37bep-7, 0x1.65a9c4dfcf8b2p-8, 0x1.1d189408314eep-6, -0x1.e6aaa8a0a04ccp-7,
    0x1.d72b2bc8155f8p-6,
};
static const double gp_atan_series[] = {
    -0x1.5555555555555p-2, 0x1.99999999998e1p-3, -0x1.2492492488296p-3, 0x1.c71c71c01b24cp-4,
    -0x1.745d16026efd7p-4, 0x1.3b138e6372dcap-4, -0x1.110ea50256abfp-4, 0x1.e1a7b2562efc5p-5,
    -0x1.ad44da04adea3p-5, 0x1.7b20b751c966ap-5, -0x1.37d750492dd9bp-5, 0x1.99b4e0c058248p-6,
    -0x1.2dfbaab9786efp-7,
};

/* f(t) - t, where z is t^2. */
GP_INLINE double gp_arc_excess(const double *c, double t, double z) {
    double z2 = z * z, z4 = z2 * z2;
    double rest = ((c[1] + z * c[2]) + z2 * (c[3] + z * c[4]))
        + z4 * (((c[5] + z * c[6]) + z2 * (c[7] + z * c[8])) + z4 * ((c[9] + z * c[10]) + z2 * (c[11] + z * c[12])));
    return t * z * (c[0] + z * rest);
}

/* So many right angles, plus t and its excess. */
GP_INLINE double gp_arc(double right_angles, double t, double excess) {
    double base = right_angles * GP_RIGHT_ANGLE, sum = base + t;
    return sum + ((((base - sum) + t) + right_angles * GP_RIGHT_ANGLE_LOW) + excess);
}

/* Past 1/2, both of these use acos(a) = 2 asin(sqrt((1 - a) / 2)). */
GP_INLINE double gp_asin(double x) {
    double a = fabs(x), z = a > 0.5 ? (1 - a) * 0.5 : a * a, root = sqrt(z), t = a > 0.5 ? -2 * root : a;
    return copysign(gp_arc(a > 0.5 ? 1 : 0, t, gp_arc_excess(gp_asin_series, t, z)), x);
}

GP_INLINE double gp_acos(double x) {
    double a = fabs(x), z = a > 0.5 ? (1 - a) * 0.5 : a * a, root = sqrt(z), t = a > 0.5 ? copysign(2 * root, x) : -x;
    return gp_arc(a > 0.5 ? 1 - copysign(1, x) : 1, t, gp_arc_excess(gp_asin_series, t, z));
}

/* atan(a) = pi/4 + atan((a - 1) / (a + 1)) = pi/2 + atan(-1 / a) */
GP_INLINE double gp_atan(double x) {
    double a = fabs(x), top = a > 0.5 ? a - 1 : a, bottom = a > 0.5 ? a + 1 : 1, right_angles = a > 0.5 ? 0.5 : 0;
    double t = (a > 2 ? -1 : top) / (a > 2 ? a : bottom);
    return copysign(gp_arc(a > 2 ? 1 : right_angles, t, gp_arc_excess(gp_atan_series, t, t * t)), x);
}

#endif
