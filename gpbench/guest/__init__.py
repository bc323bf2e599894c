"""What runs in a guest: the process that holds a peer or an outside regressor, in whatever Python environment.

That environment need not have gpbench. So these modules import only each other, NumPy and the regressor, and they run
on Python 3.9 and later. A guest is given numbers alone, and its formulas call the columns x0, x1 and so on.
"""
