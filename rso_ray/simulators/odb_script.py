# mypy: ignore-errors
"""Prints one field's values in the last frame of an .odb. Runs under `abaqus python`, which is 2.7 or 3.10.

Arguments: FILE FIELD COLUMN SET STEP NODE, with "-" for the last step and for every node.
"""

import json
import sys

INVARIANTS = ("magnitude", "mises", "tresca", "press", "maxPrincipal", "midPrincipal", "minPrincipal")


def pick(what, name, known):
    for key in known.keys():  # noqa: SIM118 (Abaqus's repositories are not dicts)
        if key.upper() == name.upper():
            return known[key]
    raise LookupError("the .odb has no %s %r, only %s" % (what, name, ", ".join(sorted(known.keys())[:30])))


def sets(assembly):
    """By name, and an instance's as INSTANCE.NAME. A name that several instances use needs that longer form."""
    found, plain = {}, {}
    for instance, owner in [("", assembly)] + list(assembly.instances.items()):  # noqa: RUF005
        for name, region in dict(list(owner.elementSets.items()) + list(owner.nodeSets.items())).items():
            found[instance + "." + name if instance else name] = region
            plain.setdefault(name, []).append(region)
    for name, regions in plain.items():
        if len(regions) == 1:
            found[name] = regions[0]
    return found


def read(odb, field_name, column, set_name, step_name, node):
    step = odb.steps[list(odb.steps.keys())[-1]] if step_name == "-" else pick("step", step_name, odb.steps)
    field = pick("field", field_name, step.frames[-1].fieldOutputs)
    columns = dict((name, name) for name in INVARIANTS)  # noqa: C402
    columns.update((label, index) for index, label in enumerate(field.componentLabels or [field_name]))
    wanted = pick("column", column, columns)
    values = field.getSubset(region=pick("set", set_name, sets(odb.rootAssembly))).values
    return [number(value, wanted) for value in values if node == "-" or value.nodeLabel == int(node)]


def number(value, wanted):
    if wanted in INVARIANTS:
        return float(getattr(value, wanted))
    data = value.dataDouble if str(value.precision) == "DOUBLE_PRECISION" else value.data
    return float(data[wanted] if hasattr(data, "__len__") else data)


def main(path, *request):
    from odbAccess import openOdb

    odb = openOdb(path, readOnly=True)
    try:
        print(json.dumps({"rso_values": read(odb, *request)}))
    except LookupError as error:
        print(json.dumps({"rso_error": str(error)}))
    finally:
        odb.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
