"""What a report says: plain sentences and the comparisons behind them. Imports neither `layout` nor `render`."""
