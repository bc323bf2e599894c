"""The HDF5 store. Reading it never imports or runs anything that it names."""
