"""Formulas: parsing, printing, predicting and exporting."""
