"""Each backend's colour, from Okabe and Ito's palette for colour-blind readers."""

from itertools import cycle

from xbench.results.model import Manifest

# Fixed, so that these look the same in every report.
_BUILT_IN = {"tensorflow": "#E69F00", "torch": "#0072B2", "caffe2": "#009E73"}
_OTHERS = ["#CC79A7", "#56B4E9", "#D55E00", "#555555", "#F0E442"]


def backend_colours(manifest: Manifest) -> dict[str, str]:
    """By host, in the plan's order. A backend's second environment is a rival, and gets a colour of its own."""
    colours: dict[str, str] = {}
    spare = cycle(_OTHERS)
    for case in manifest.plan:
        for entry in case.entries:
            if entry.host in colours:
                continue
            colour = _BUILT_IN.get(entry.backend)
            if colour is None or colour in colours.values():
                colour = next(spare)
            colours[entry.host] = colour
    return colours
