"""How blocks look as Markdown, HTML and SVG. Imports neither `findings` nor `layout`."""
