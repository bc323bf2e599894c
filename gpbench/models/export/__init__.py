"""A formula in other languages: NumPy, C, spreadsheets, SymPy, LaTeX and MathML."""
