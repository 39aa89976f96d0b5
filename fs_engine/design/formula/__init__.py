"""Formulas. Imported only when a spec has one, since formulaic loads pandas."""
