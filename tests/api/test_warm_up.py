"""A worker compiles before it forks, so that no child has to."""

import subprocess
import sys

SCRIPT = """
import numpy as np
from fs_engine import analyse
from fs_engine.api.analysis import warm_up
from fs_engine.families.neural import stepping
from fs_engine.numerics import algebra
from fs_engine.numerics.network import layers, tangent

def signatures():
    members = (vars(algebra) | vars(layers) | vars(stepping) | vars(tangent)).items()
    return {(name, s) for name, member in members for s in getattr(member, "signatures", ())}

warm_up()
warm = signatures()
x, w, noise = np.random.default_rng(0).normal(size=(3, 40))
table = {"x": x, "w": w, "y": x * x + noise}
models = [{"kind": "neural", "hidden": hidden, "restarts": 1} for hidden in ([2], [70, 4])]
analyse(table, {"response": "y", "models": models, "findings": {"selection": False}})
assert signatures() == warm, {name for name, _ in signatures() - warm}
"""


def test_small_and_large_networks_need_no_kernel_beyond_the_warm_up():
    assert subprocess.run([sys.executable, "-c", SCRIPT], check=False).returncode == 0
