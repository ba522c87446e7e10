from xbench.results.model import Case, Entry
from xbench.runner.forecast import forecast_of
from xbench.study.model import Study


def test_the_longer_warm_ups_on_many_cpus_count():
    plan = [Case("csv", "csv", {"epochs": 1}, [Entry("a/x", "a", "x", "stock", None)])]
    few, many = (forecast_of(Study(rounds=9, seconds=1, cpus=cpus), plan, 0, machines=1).seconds for cpus in (2, 16))
    assert many > few + 5
