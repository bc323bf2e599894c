"""Problems: the catalog, downloads, synthetic samples, users' tables and splits."""
