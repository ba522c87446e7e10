"""Users' own loaders, which find their own data. Only `xbench versus` runs this scenario."""
