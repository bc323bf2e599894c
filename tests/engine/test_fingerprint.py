"""The engine must give the same bits with every instruction set and compiler. These digests never change."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gpbench.engine.kernels import AVAILABLE_SIMD

PINNED = {
    "primitives": "6497668d58b582f3",
    "primitives in float32": "dfc5e688e0fccaf6",
    "scores": "15065f3114cddf08",
    "scores in float32": "132fe398687c33c3",
    "gradients": "e2abf21f501931df",
    "tuning": "c7b26b28639e2cd0",
    "regression": "2ddc03b9e6cb3514",
}


@pytest.mark.parametrize("simd", AVAILABLE_SIMD)
def test_every_instruction_set_gives_the_pinned_bits(simd):
    command = [sys.executable, "-P", Path(__file__).with_name("fingerprint.py")]
    assert json.loads(subprocess.check_output(command, env=os.environ | {"GPBENCH_SIMD": simd})) == [simd, PINNED]
