from xbench.scenarios.base import Scenario
from xbench.scenarios.image.workload import ImageWorkload


class Image(Scenario[ImageWorkload]):
    workload = ImageWorkload
    about = "image"
    presets = {"quick": [], "standard": [], "classic": []}


SCENARIO = Image()
