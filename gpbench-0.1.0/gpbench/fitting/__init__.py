"""One formula for one table, by the default method."""
