"""Reports: one document model, and thin writers for Markdown, LaTeX and HTML."""
