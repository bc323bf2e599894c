"""Which texts are units, and which dimensions they have."""

from fractions import Fraction

import pytest

from gpbench import GpbenchError
from gpbench.fitting.units.columns import dimensions_of, units_of


@pytest.mark.parametrize(
    ("unit", "like"),
    [
        *[(unit, "1") for unit in ("", "-", "%", "mag", "deg", "[1]", "1e-3")],
        *[(unit, "m/s") for unit in ("km s-1", "km s^{-1}", "km.s-1", "AU/yr", "[km/h]", "10^3 m/s", "m·s⁻¹")],
        *[(unit, "K/s") for unit in ("degC/min", "°C/h")],
        ("km/s/Mpc", "Hz"),
        ("1e10 Msun/pc2", "kg/m^2"),
        ("mJy", "W/m**2/Hz"),
        ("V/Hz^(1/2)", "V*s^0.5"),
        ("Ω", "V/A"),
    ],
)
def test_units_are_read_as_scientists_write_them(unit, like):
    dimensions = dimensions_of({"a": unit, "b": like, "c": "mol"}, ["a", "b"], "c")
    assert dimensions.inputs[0] == dimensions.inputs[1] != dimensions.target
    assert any(dimensions.inputs[0]) == (like != "1")


@pytest.mark.parametrize(
    "unit", ["9**9**9**9", "m^9^9^9", "m^(9^9^9)", "(m^99)^99", "m^1e308", "m/", "(m", "m+s", "blargs", "m" * 999]
)
def test_other_units_are_refused(unit):
    with pytest.raises(GpbenchError, match="cannot read the unit"):
        dimensions_of({"a": unit, "b": "m"}, ["a"], "b")


def test_units_come_from_headers():
    units = units_of(["table", "a, b=s"], dict.fromkeys(["g (m/(s s))", "t [ms]", "a, b"]))
    assert units == {"g (m/(s s))": "m/(s s)", "t [ms]": "ms", "a, b": "s"}
    assert dimensions_of(units, ["t [ms]"], "g (m/(s s))") == (((Fraction(0), Fraction(1)),), (1, -2))
