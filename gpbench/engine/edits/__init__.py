"""The compiled search by edits. Start with formula.pxd, for what is edited, and then episode.pyx, for the loop."""
