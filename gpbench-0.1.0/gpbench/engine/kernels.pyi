OPCODES: dict[str, int]
TOKENS: dict[int, str]
ARITIES: dict[str, int]
AVAILABLE_SIMD: tuple[str, ...]
SIMD: str

def arity(token: str) -> int: ...
def repeat_kernel(name: str, repeats: int) -> int: ...
