"""The part of Abaqus's odbAccess that is used, over the JSON that the stand-in writes. For Python 2.7 too."""

import json
from argparse import Namespace


def openOdb(path, readOnly):
    with open(path) as file:  # noqa: PTH123
        saved = json.load(file)
    region = object()
    size = sum(u * u for u in saved["u"]) ** 0.5
    value = Namespace(nodeLabel=saved["node"], data=saved["u"], magnitude=size, precision="SINGLE_PRECISION")
    subsets = {region: Namespace(values=[value])}
    field = Namespace(componentLabels=("U1", "U2", "U3"), getSubset=lambda region: subsets[region])
    step = Namespace(frames=[Namespace(fieldOutputs={}), Namespace(fieldOutputs={"U": field})])
    instance = Namespace(nodeSets={saved["set"]: region}, elementSets={})
    assembly = Namespace(nodeSets={}, elementSets={}, instances={"PART-1-1": instance})
    return Namespace(steps={"Step-1": step}, rootAssembly=assembly, close=lambda: None)
