"""The paper's kernel, exp(−Σ θ_j·D_j), fitted by maximum likelihood.

D_j is a number's squared difference, or 1 where a category differs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from rso_ray.kriging.features import Features
from rso_ray.kriging.model import solve
from rso_ray.space import Array, Indices

LOG_THETA_BOUNDS = np.log([1e-6, 1e3])
LOG_NUGGET_BOUNDS = np.log([1e-6, 1.0])
WARM_STEPS, COLD_STEPS = 8, 40


@dataclass(frozen=True)
class GaussianKernel:
    features: Features
    theta: Array

    def __call__(self, a: Array, b: Array) -> Array:
        stretch = np.sqrt(self.theta)[self.features.owner]
        return _correlation(self.features(a) * stretch, self.features(b) * stretch)

    def diagonal(self, a: Array) -> Array:
        return np.ones(len(a))


def deviance(parameters: Array, features: Array, owner: Indices, y: Array) -> tuple[float, Array]:
    """The deviance and its gradient, for the logarithms of each θ and, last, of the nugget."""
    theta, nugget = np.exp(parameters[:-1]), np.exp(parameters[-1])
    stretched = features * np.sqrt(theta)[owner]
    correlation = _correlation(stretched, stretched)
    solution = solve(correlation, nugget, y)
    # The deviance changes by Σ pull∘dK.
    pull = solution.whitener.T @ solution.whitener - np.outer(solution.weights / solution.variance, solution.weights)
    by_nugget = nugget * np.trace(pull)
    pull *= correlation
    by_feature = 2 * (np.einsum("ij,ij->j", pull @ stretched, stretched) - pull.sum(axis=0) @ stretched**2)
    return solution.deviance, np.append(np.bincount(owner, by_feature), by_nugget)


def cold_start(variables: int) -> Array:
    """Length scales that grow with √d, so that random points start out correlated."""
    return np.log(np.append(np.full(variables, 3 / variables), 1e-3))


def fit(features: Features, codes: Array, y: Array, warm: Array | None, restart: bool) -> Array:
    """The likeliest parameters found from `warm` and, if asked or needed, from a cold start."""
    variables = features.owner[-1] + 1
    starts = [] if warm is None else [(warm, WARM_STEPS)]
    if warm is None or restart:
        starts.append((cold_start(variables), COLD_STEPS))
    bounds = np.array([*[LOG_THETA_BOUNDS] * variables, LOG_NUGGET_BOUNDS])
    data = features(codes), features.owner, y
    results = [
        minimize(deviance, start, data, "L-BFGS-B", jac=True, bounds=bounds, options={"maxfun": steps, "ftol": 1e-6})
        for start, steps in starts
    ]
    return min(results, key=lambda result: result.fun).x


def _correlation(a: Array, b: Array) -> Array:
    exponent = 2 * a @ b.T
    exponent -= np.einsum("ij,ij->i", a, a)[:, None]
    exponent -= np.einsum("ij,ij->i", b, b)
    return np.exp(np.clip(exponent, -200, 0, out=exponent), out=exponent)  # denormal numbers would slow BLAS down
