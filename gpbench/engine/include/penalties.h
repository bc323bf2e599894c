/* The table of penalties: what one row adds to a loss. search/losses.py makes losses of them.
 *
 * A row gives a penalty's name, its value, and its emphasis, from the residual r (prediction less target), the
 * target y, and the distance `delta` at which the penalty bends, if it does. The emphasis is penalty'(r) / (2 r): the
 * weight under which r^2 has the penalty's slope. Call elementary.h's functions, as gp_log, to keep the same bits.
 */
#include <stddef.h>

#include "elementary.h"

GP_INLINE double at_most(double limit, double x) { return limit < x ? limit : x; }
GP_INLINE double at_least(double limit, double x) { return limit > x ? limit : x; }
GP_INLINE double huber(double size, double inside) { return inside * (size - 0.5 * inside); }

#define GP_PENALTIES(X) \
    X(squared,  r * r,                                   1) \
    X(absolute, fabs(r),                                 0.5 / at_least(delta, fabs(r))) \
    X(huber,    huber(fabs(r), at_most(delta, fabs(r))), 0.5 * delta / at_least(delta, fabs(r)))

typedef void (*ByRow)(double *out, const double *residuals, const double *targets, double delta, ptrdiff_t rows);
typedef struct { const char *name; ByRow value, emphasis; } Penalty;

#define GP_BY_ROW(name, formula) \
    static void name(double *out, const double *residuals, const double *targets, double delta, ptrdiff_t rows) { \
        for (ptrdiff_t i = 0; i < rows; i++) { \
            const double r __attribute__((unused)) = residuals[i], y __attribute__((unused)) = targets[i]; \
            out[i] = formula; \
        } \
    }
#define GP_LOOPS(name, value, emphasis) GP_BY_ROW(name##_value, value) GP_BY_ROW(name##_emphasis, emphasis)
GP_PENALTIES(GP_LOOPS)

#define GP_ENTRY(name, ...) {#name, name##_value, name##_emphasis},
static const Penalty gp_penalties[] = {GP_PENALTIES(GP_ENTRY) {NULL}};
