/* The table of primitives. The kernels derive from it; models/primitives.py says how each is written.
 *
 * A row gives a primitive's name, its value from the operands a and b, and the adjoint of each
 * operand from the node's value f and its own adjoint g.
 */
#ifndef GP_PRIMITIVES_H
#define GP_PRIMITIVES_H

#include "elementary.h"
#include "power.h"
#include "special.h"
#include "trigonometry.h"

/* Unlike fmin and fmax, these pass NaN on, and put -0 below 0 whichever comes first. */
GP_INLINE double gp_min(double a, double b) {
    double tie = a == b ? gp_double(gp_bits(a) | gp_bits(b)) : NAN, other = b < a ? b : tie;
    return a < b ? a : other;
}
GP_INLINE double gp_max(double a, double b) { return -gp_min(-a, -b); }

/* The adjoint of the operand that is chosen when `low` is below `high`. At a tie each gets half. */
GP_INLINE double gp_share(double g, double low, double high) {
    double tie = low == high ? 0.5 * g : 0;
    return low < high ? g : tie;
}

#define GP_BINARY(X) \
    X(add,  a + b,                    g,                        g) \
    X(sub,  a - b,                    g,                        -g) \
    X(mul,  a * b,                    g * b,                    g * a) \
    X(div,  a / b,                    g / b,                    -(g * f) / b) \
    X(pdiv, b == 0 ? 1 : a / b,       b == 0 ? 0 : g / b,       b == 0 ? 0 : -(g * f) / b) \
    X(aq,   a / sqrt(1 + b * b),      g / sqrt(1 + b * b),      -(g * f) * (b / (1 + b * b))) \
    X(min,  gp_min(a, b),             gp_share(g, a, b),        gp_share(g, b, a)) \
    X(max,  gp_max(a, b),             gp_share(g, b, a),        gp_share(g, a, b)) \
    X(pow,  gp_pow(a, b),             g * b * gp_pow(a, b == 0 ? 0 : b - 1), g * f * gp_log(a > 0 ? a : 1))

#define GP_UNARY(X) \
    X(square, a * a,                        2 * g * a) \
    X(abs,    fabs(a),                      a == 0 ? 0 : g * copysign(1, a)) \
    X(sqrt,   sqrt(a),                      g / (2 * f)) \
    X(psqrt,  sqrt(fabs(a)),                a == 0 ? 0 : g / copysign(2 * f, a)) \
    X(exp,    gp_exp(a),                    g * f) \
    X(log,    gp_log(a),                    g / a) \
    X(plog,   a == 0 ? 0 : gp_log(fabs(a)), a == 0 ? 0 : g / a) \
    X(tanh,   gp_tanh(a),                   g * ((1 - f) * (1 + f))) \
    X(cube,   a * a * a,                    3 * g * (a * a)) \
    X(inv,    1 / a,                        -(g * f) * f) \
    X(asin,   gp_asin(a),                   g / sqrt((1 - a) * (1 + a))) \
    X(acos,   gp_acos(a),                   -g / sqrt((1 - a) * (1 + a))) \
    X(atan,   gp_atan(a),                   g / (1 + a * a)) \
    X(sinh,   gp_sinh(a),                   g * gp_cosh(a)) \
    X(cosh,   gp_cosh(a),                   g * gp_sinh(a)) \
    X(erf,    gp_erf(a),                    g * (0x1.20dd750429b6dp0 * gp_exp(-a * a))) \
    X(log10,  gp_log10(a),                  g / (a * GP_LN10))

/* These call SINE(a, quarter turns) or TANGENT(a), which have a vector form for all but huge arguments. */
#define GP_PERIODIC(X) \
    X(sin, SINE(a, 0), g * SINE(a, 1)) \
    X(cos, SINE(a, 1), g * SINE(a, 2)) \
    X(tan, TANGENT(a), g * (1 + f * f))

#define GP_PRIMITIVES(X) GP_BINARY(X) GP_UNARY(X) GP_PERIODIC(X)

#define GP_OPCODE(name, ...) OP_##name,
enum { OP_constant, OP_variable, GP_PRIMITIVES(GP_OPCODE) OP_DEFINED };

/* Then come the opcodes that definitions.h hands out: so many unary ones, and as many binary ones. */
enum { DEFINABLE = 100, OP_COUNT = OP_DEFINED + 2 * DEFINABLE };
_Static_assert(OP_COUNT <= 256, "a forest keeps an opcode in one byte");

#define GP_TEN(X, t) X(t, 0) X(t, 1) X(t, 2) X(t, 3) X(t, 4) X(t, 5) X(t, 6) X(t, 7) X(t, 8) X(t, 9)
#define GP_DEFINABLE(X) GP_TEN(X, 0) GP_TEN(X, 1) GP_TEN(X, 2) GP_TEN(X, 3) GP_TEN(X, 4) \
    GP_TEN(X, 5) GP_TEN(X, 6) GP_TEN(X, 7) GP_TEN(X, 8) GP_TEN(X, 9)

#define GP_NAME(name, ...) #name,
static const char *const gp_names[] = {"constant", "variable", GP_PRIMITIVES(GP_NAME)};

#define GP_ONE(...) 1,
#define GP_TWO(...) 2,
static const int gp_arity[] = {
    0, 0, GP_BINARY(GP_TWO) GP_UNARY(GP_ONE) GP_PERIODIC(GP_ONE) GP_DEFINABLE(GP_ONE) GP_DEFINABLE(GP_TWO)};

#endif
