"""A fit of unknowns does not depend on which instructions the engine, NumPy and BLAS use."""

import os
import subprocess
import sys

from numpy._core._multiarray_umath import __cpu_dispatch__

from gpbench.engine.kernels import AVAILABLE_SIMD

FIT = """
import numpy as np
from gpbench.fitting.parameters.unknowns import fit_unknowns
from gpbench.fitting.result import Errors, Measurements
from gpbench.models.model import Model

x = np.arange(1, 61) / 8
y = Model.parse("3*exp(-0.4*x) + sin(2.1*x) + 1 + 0.05*sin(997*x*x)").predict(x)
rows = Measurements(x[:, None], y, None, np.arange(60))
for errors in map(Errors, ["squared", "huber", "absolute", "relative"]):
    formula = fit_unknowns("a*exp(-k*x) + b*sin(w*x) + c", ["x"], rows, errors, 0).formula
    print(formula.constants(rows, errors), formula.cross_validated(rows, errors).tolist())
"""
OLDEST_CPU = {
    "GPBENCH_SIMD": "baseline",
    "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
    "OPENBLAS_CORETYPE": "Nehalem" if len(AVAILABLE_SIMD) > 1 else "",
}


def test_values_errors_and_cross_validation_have_the_same_bits_on_the_oldest_cpu():
    here, there = (
        subprocess.check_output([sys.executable, "-c", FIT], env=os.environ | changes) for changes in ({}, OLDEST_CPU)
    )
    assert here == there
    assert here.count(b"Constant(") == 20
