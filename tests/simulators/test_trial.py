from rso_ray import Real, Space
from rso_ray.simulators.simulation import Simulation
from rso_ray.simulators.trial import unused_variables


def test_unused_variables_among_many_are_found_in_few_renderings(solver, monkeypatch):
    space = Space(Real(f"t[{index}]", 0, 1) for index in range(900))
    simulation = solver(files={"deck.j2": "{% for each in t[:800] %}{{ each }} {% endfor %}"}, space=space)
    calls, values = [], Simulation.values
    monkeypatch.setattr(Simulation, "values", lambda self, x: calls.append(1) or values(self, x))
    assert unused_variables(simulation, space, dict.fromkeys(space.names, 0.5)) == list(space.names[800:])
    assert len(calls) < 300
