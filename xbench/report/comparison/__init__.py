"""What `xbench compare` says, and its JSON and Markdown. docs/compare.md says how to read them."""
