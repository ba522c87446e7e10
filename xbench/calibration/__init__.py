"""Known answers, measured as any plugin is."""
