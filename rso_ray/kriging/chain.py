"""prototype"""
import math
import numpy as np
from rso_ray.kriging.sparse import SCALES, SUMS, combine, compiled, terms

# shared: 0-4 log amplitudes, 5 log inverse length, 6 log nugget, 7 log hetero, 8 warp, 9 log spread
NUGGET, MISFIT, WARP, SPREAD, SHARED = 6, 7, 8, 9, 10
# own: on, z, e0..e3


@compiled
def bend(u, t):
    if abs(t) < 1e-6:
        return u.copy()
    return np.log1p(np.expm1(t) * u) / t


@compiled
def log_slope(u, t):
    if abs(t) < 1e-6:
        return 0.0
    c = np.expm1(t)
    return len(u) * np.log(c / t) - np.log1p(c * u).sum()


@compiled
def own_weights(own, out, K):
    for t in range(SUMS):
        out[t] = own[0] * np.exp((K[3] if t == 3 else 1.0) * own[1] + own[2 + t])


@compiled
def add(source, target, column, levels, change, I, J):
    w0, w1, w2, w3 = change[0], change[1], change[2], change[3]
    for p in range(len(I)):
        a, b, c, d = terms(column[I[p]], column[J[p]], levels)
        target[0, p] = source[0, p] + w0 * a
        target[1, p] = source[1, p] + w1 * b
        target[2, p] = source[2, p] + w2 * c
        target[3, p] = source[3, p] + w3 * d


@compiled
def scales_of(shared, totals):
    a = np.exp(shared[:SCALES])
    a[:5] /= a[:5].sum()
    a[0] /= totals[0]
    a[1] /= totals[1]
    a[2] /= totals[2]
    a[3] /= totals[0] ** 2
    a[5] /= totals[3]
    return a


@compiled
def nuggets(shared, z):
    return np.exp(shared[NUGGET]) + 1e-10 + np.exp(shared[MISFIT]) * z * z


@compiled
def loglik(sums, totals, shared, z, flat, matrix):
    n = len(z)
    a = scales_of(shared, totals)
    for p in range(len(flat)):
        flat[p] = combine(sums[0, p], sums[1, p], sums[2, p], sums[3, p], a)
    nugget = nuggets(shared, z)
    p = 0
    for i in range(n):
        for k in range(i + 1):
            matrix[i, k] = flat[p + k]
        p += i + 1
        matrix[i, i] += nugget[i]
        matrix[n, i] = 1.0
        matrix[n + 1, i] = z[i]
    matrix[n, n] = matrix[n + 1, n + 1] = 1e100
    try:
        L = np.linalg.cholesky(matrix)
    except Exception:
        return -1e300
    oo = oy = yy = logdet = 0.0
    for i in range(n):
        oo += L[n, i] ** 2
        oy += L[n, i] * L[n + 1, i]
        logdet += np.log(L[i, i])
    for i in range(n):
        yy += (L[n + 1, i] - oy / oo * L[n, i]) ** 2
    return -logdet - 0.5 * np.log(oo) - 0.5 * (n - 1) * np.log(yy)


@compiled
def count_prior(k, d, K):
    size = np.log(1.0 / (k + 1.0) ** K[5] + K[4] * np.exp(-(d - k) / (0.03 * d)) / (1 + 0.03 * d))
    return size + math.lgamma(k + 1.0) + math.lgamma(d - k + 1.0)


@compiled
def walk(X, levels, u, shared, own, centre, width, moves, keep, rng, K, appeal):
    d, n = X.shape
    I, J = np.tril_indices(n)
    I, J = I.astype(np.uint32), J.astype(np.uint32)
    sums, trial = np.zeros((SUMS, len(I))), np.zeros((SUMS, len(I)))
    flat, matrix = np.empty(len(I)), np.zeros((n + 2, n + 2))
    weights = np.zeros((d, SUMS))
    for j in range(d):
        if own[j, 0]:
            own_weights(own[j], weights[j], K)
            add(sums, trial, X[j], levels[j], weights[j], I, J)
            sums, trial = trial, sums
    totals = weights.sum(axis=0)
    z = bend(u, shared[WARP])
    inner = np.sort(u)[1:-1]
    slope = log_slope(inner, shared[WARP]) * (n - 1) / max(n - 2, 1)
    current = loglik(sums, totals, shared, z, flat, matrix)
    new = np.empty(SUMS)
    kept_w, kept_s = np.zeros((keep, d, SUMS)), np.zeros((keep, SHARED))
    cum = np.cumsum(appeal)
    for move in range(moves):
        kind = rng.random()
        bar = np.log(rng.random())
        active = np.flatnonzero(own[:, 0])
        k = len(active)
        tau = np.exp(shared[SPREAD])
        size = np.exp(rng.uniform(-1.5, 0.7))
        if kind < K[0]:
            i = int(rng.random() * SPREAD)
            old = shared[i]
            shared[i] += rng.normal() * size * width[i] * 0.5
            prior = ((old - centre[i]) ** 2 - (shared[i] - centre[i]) ** 2) / (2 * width[i] ** 2)
            z2, slope2 = z, slope
            if i == WARP:
                z2, slope2 = bend(u, shared[i]), log_slope(inner, shared[i]) * (n - 1) / max(n - 2, 1)
            value = loglik(sums, totals, shared, z2, flat, matrix)
            if value + slope2 - current - slope + prior > bar:
                current, z, slope = value, z2, slope2
            else:
                shared[i] = old
            for _ in range(2):
                s = shared[SPREAD] + 0.3 * rng.normal()
                ss = (own[active, 1] ** 2).sum()
                gain = -k * (s - shared[SPREAD]) - 0.5 * ss * (np.exp(-2 * s) - np.exp(-2 * shared[SPREAD]))
                gain += ((shared[SPREAD] - centre[SPREAD]) ** 2 - (s - centre[SPREAD]) ** 2) / (2 * width[SPREAD] ** 2)
                if gain > np.log(rng.random()):
                    shared[SPREAD] = s
        else:
            birth = kind < K[0] + K[1] / 2
            death = not birth and kind < K[0] + K[1]
            j = active[int(rng.random() * k)]
            prior = 0.0
            skip = False
            if birth and k < d:
                j = min(np.searchsorted(cum, rng.random() * cum[-1]), d - 1)
                while own[j, 0]:
                    j = min(np.searchsorted(cum, rng.random() * cum[-1]), d - 1)
                row = own[j].copy()
                row[0], row[1] = 1.0, tau * rng.normal()
                for t in range(SUMS):
                    row[2 + t] = K[2] * rng.normal()
                prior = count_prior(k + 1, d, K) - count_prior(k, d, K) + np.log((cum[-1] - appeal[active].sum()) / appeal[j] / (k + 1))
            elif death and k > 1:
                row = own[j].copy()
                row[0] = 0.0
                prior = count_prior(k - 1, d, K) - count_prior(k, d, K) - np.log((cum[-1] - appeal[active].sum() + appeal[j]) / appeal[j] / k)
            else:
                row = own[j].copy()
                r = min(size * 0.6, 1.0)
                if rng.random() < 0.5:
                    row[1] = np.sqrt(1 - r * r) * row[1] + r * tau * rng.normal()
                else:
                    for t in range(SUMS):
                        row[2 + t] = np.sqrt(1 - r * r) * row[2 + t] + r * K[2] * rng.normal()
            own_weights(row, new, K)
            change = new - weights[j]
            add(sums, trial, X[j], levels[j], change, I, J)
            value = loglik(trial, totals + change, shared, z, flat, matrix)
            if value - current + prior > bar:
                current, sums, trial = value, trial, sums
                own[j] = row
                weights[j] = new
                totals = totals + change
        left = moves - 1 - move
        gap = max(moves // keep, 1)
        if left % gap == 0 and left // gap < keep:
            kept_w[left // gap] = weights / totals
            kept_s[left // gap] = shared
    return kept_w, kept_s, current + slope
