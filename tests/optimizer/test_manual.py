import pytest


def test_the_methods_page_runs(follow):
    follow("methods.md")


@pytest.mark.slow
@pytest.mark.needs("simpleFoam")
def test_the_precipitator_yields_a_front(follow):
    follow("trade-offs.md")
