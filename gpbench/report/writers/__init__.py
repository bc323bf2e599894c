"""From a document to text in one format. Each writer escapes what it is given."""
