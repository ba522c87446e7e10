from xbench.scenarios.base import Scenario
from xbench.scenarios.parquet.workload import ParquetWorkload


class Parquet(Scenario[ParquetWorkload]):
    workload = ParquetWorkload
    about = "parquet"
    presets = {"quick": [], "standard": [], "classic": []}


SCENARIO = Parquet()
