from xbench.datasets.intake.base import Intake

INTAKE = Intake()
