"""Plain ways to overturn a coefficient, with a whole refit at each step, to set beside ours."""

from itertools import combinations

import numpy as np
from scipy import special

from fs_engine.design import Sample
from fs_engine.findings.overturn import search
from fs_engine.fits.linear import linear_fit
from fs_engine.inference.covariance import Covariance
from fs_engine.likelihoods import NORMAL, likelihood_named
from fs_engine.numerics.progress import no_progress


def target_of(X, y, column, logistic=False):
    """Ours without a Forward Search, for which the largest residuals stand in."""
    distribution = likelihood_named("binomial", "logit") if logistic else NORMAL
    fit = linear_fit(distribution, Sample(X, y))
    last = np.argsort(-np.abs(fit.working_residual))
    return search.target_of(fit, column + 1, Covariance(), last, no_progress)


class Plain:
    """`alpha` is 1 for the sign. A method gives a count, or None if `limit` rows are not enough."""

    def __init__(self, X, y, column, alpha, logistic=False, hc3=False):
        self.X = np.column_stack([np.ones(len(y)), (X - X.mean(axis=0)) / X.std(axis=0)])
        self.y, self.j, self.alpha, self.logistic, self.hc3 = y, column + 1, alpha, logistic, hc3
        self.sign, self.start = 1.0, np.zeros(self.X.shape[1])
        self.sign = np.sign(self.fit(np.arange(len(y)))[1])

    def fit(self, rows):
        """The margin, the estimate, and each row's first-order and one-step fall in the margin."""
        X, y, beta = self.X[rows], self.y[rows], self.start
        for _ in range(30 if self.logistic else 1):
            mean = special.expit(X @ beta) if self.logistic else X @ beta
            root = np.sqrt(mean * (1 - mean) + 1e-300) if self.logistic else np.ones(len(y))
            Z = X * root[:, None]
            inverse = np.linalg.pinv(Z.T @ Z, hermitian=True)
            step = inverse @ (X.T @ (y - mean))
            beta = beta + step
            if np.abs(step).max() < 1e-7:
                break
        self.start = beta if np.abs(beta).max() < 15 else np.zeros(len(beta))
        e, a = (y - mean) / root - Z @ step, self.sign * Z @ inverse[self.j]
        room = (1 - np.einsum("ij,ij->i", Z @ inverse, Z)).clip(1e-9)
        b, v, free = self.sign * beta[self.j], inverse[self.j, self.j], len(y) - len(beta)
        change, df = a * e / room, 1e9 if self.logistic else free
        variance, after, slope = v, v + a * a / room, a * a
        if self.hc3:
            variance, df = change @ change, min(v * v / np.sum(a**4), free)
            after, slope = variance - change**2, -((a * e) ** 2)
        elif not self.logistic:
            s2 = e @ e / free
            variance, after = v * s2, after * (e @ e - e * e / room) / (free - 1)
            slope = a * a * s2 + v * (s2 - e * e) / free
        z, error = -special.stdtrit(df, self.alpha / 2) * (self.alpha < 1), np.sqrt(variance)
        falls = change + z * (np.sqrt(after.clip(0)) - error)
        return b - z * error, b, a * e + z * slope / (2 * error), falls

    def first_order(self, limit):
        order = np.argsort(-self.fit(np.arange(len(self.y)))[2], kind="stable")
        return next((k for k in range(1, limit + 1) if self.fit(order[k:])[0] < 0), None)

    def greedy(self, limit):
        rows = np.arange(len(self.y))
        for count in range(limit + 1):
            margin, _, _, falls = self.fit(rows)
            if margin < 0:
                return count
            rows = np.delete(rows, falls.argmax())
        return None

    def least(self, limit):
        """By trying every set: the last row of each by the exact update of least squares."""
        rows = np.arange(len(self.y))
        for count in range(limit):
            for out in combinations(rows, count):
                margin, _, _, falls = self.fit(np.delete(rows, list(out)))
                if margin < falls.max():
                    return count + 1
        return None
