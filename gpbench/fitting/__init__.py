"""From one table to one formula: what `gpbench fit` and GPRegressor do. A fit passes through the modules in this order.

1. `request` holds what the user asks for, and `method` makes a search method of it.
2. `table` reads the file as weighted `rows`, and `units/` reads the columns' units.
3. `holdout` sets some rows aside. `regressor` has arrays, and skips to the next step.
4. `front` gets the formulas. `searched` has them from a `search`, and on a small noisy table `choice/` weighs them.
   `as_written` has the user's own, whose unknowns `parameters/` fits.
5. `finishing` refits each formula and gives it `scores` and standard errors, for as long as the `clock` allows.
   `bands` prepares the intervals for a new measurement.
6. The `result` is a Fit. `residuals` warns of its faults, `display` and `remarks` put it in words, and `saving/`
   writes it.

`prediction` applies a saved model to another table.
"""
