OPCODES: dict[str, int]
ARITIES: dict[str, int]
AVAILABLE_SIMD: tuple[str, ...]
SIMD: str
