/* The table of primitives. Kernels, the parser and the printer all derive from it.
 *
 * A row gives a primitive's name, its value from the operands a and b, and the adjoint of each
 * operand from the node's value f and its own adjoint g.
 */
#ifndef GP_PRIMITIVES_H
#define GP_PRIMITIVES_H

#include "elementary.h"

#define GP_BINARY(X) \
    X(add,  a + b,                    g,                        g) \
    X(sub,  a - b,                    g,                        -g) \
    X(mul,  a * b,                    g * b,                    g * a) \
    X(div,  a / b,                    g / b,                    -(g * f) / b) \
    X(pdiv, b == 0 ? 1 : a / b,       b == 0 ? 0 : g / b,       b == 0 ? 0 : -(g * f) / b) \
    X(aq,   a / sqrt(1 + b * b),      g / sqrt(1 + b * b),      -(g * f) * (b / (1 + b * b)))

#define GP_UNARY(X) \
    X(square, a * a,                        2 * g * a) \
    X(abs,    fabs(a),                      a == 0 ? 0 : g * copysign(1, a)) \
    X(sqrt,   sqrt(a),                      g / (2 * f)) \
    X(psqrt,  sqrt(fabs(a)),                a == 0 ? 0 : g / copysign(2 * f, a)) \
    X(exp,    gp_exp(a),                    g * f) \
    X(log,    gp_log(a),                    g / a) \
    X(plog,   a == 0 ? 0 : gp_log(fabs(a)), a == 0 ? 0 : g / a) \
    X(tanh,   gp_tanh(a),                   g * ((1 - f) * (1 + f)))

/* These call SINE(a, quarter turns), which has a vector form for all but huge arguments. */
#define GP_PERIODIC(X) \
    X(sin, SINE(a, 0), g * SINE(a, 1)) \
    X(cos, SINE(a, 1), g * SINE(a, 2))

#define GP_PRIMITIVES(X) GP_BINARY(X) GP_UNARY(X) GP_PERIODIC(X)

#define GP_OPCODE(name, ...) OP_##name,
enum { OP_constant, OP_variable, GP_PRIMITIVES(GP_OPCODE) OP_COUNT };

#define GP_NAME(name, ...) #name,
static const char *const gp_names[] = {"constant", "variable", GP_PRIMITIVES(GP_NAME)};

#define GP_ONE(...) 1,
#define GP_TWO(...) 2,
static const int gp_arity[] = {0, 0, GP_BINARY(GP_TWO) GP_UNARY(GP_ONE) GP_PERIODIC(GP_ONE)};

#endif
