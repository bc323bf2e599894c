"""Users' algorithms, operators and regressors: loading their code, recording it, and calling it."""
