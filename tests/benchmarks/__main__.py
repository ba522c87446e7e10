import sys

from benchmarks import calibration, epochs, harness, images, parquet, pipelines, runs, tables, versus

GROUPS = {
    "standard": epochs.standard,
    "media": epochs.media,
    "bursts": epochs.bursts,
    "large": runs.large,
    "forecast": runs.forecast,
    "budget": runs.budget,
    "quick": runs.quick,
    "classic": runs.classic,
    "publish": runs.publish,
    "gate": versus.gate,
    "comparing": versus.comparing,
    "pairs": calibration.pairs,
    "waiters": calibration.waiters,
    "overhead": harness.overhead,
    "costs": harness.costs,
    "scaling": runs.scaling,
    "resources": harness.resources,
    "intake": harness.intake,
    "tables": tables.shapes,
    "csv": pipelines.csv,
    "db": pipelines.db,
    "stream": pipelines.stream,
    "parquet": parquet.parquet,
    "images": images.goals,
}

if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"Unknown group {unknown.pop()}. Choose from: {' '.join(GROUPS)}")
print("| what | goal | measured | met |\n|---|---|---|---|")
missed = 0
for group in sys.argv[1:] or GROUPS:
    for what, goal, measured, met in GROUPS[group]():
        print(f"| {what} | {goal} | {measured} | {'' if met is None else 'yes' if met else '**no**'} |", flush=True)
        missed += met is not None and not met
sys.exit(1 if missed else 0)
