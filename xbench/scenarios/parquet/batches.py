from xbench.scenarios.batches import Batches

BATCHES = Batches
