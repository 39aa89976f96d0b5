"""Seeded samples from each distribution, and the statsmodels fit of each."""

import numpy as np
import statsmodels.api as sm
from scipy import special

from fs_engine import analyse

QUICK = {"importance": False, "selection": False, "scorecard": False}
DISTRIBUTIONS = ("binomial", "fractional", "poisson", "negative_binomial", "gamma", "tweedie")
LINKS = {
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
    "log": sm.families.links.Log,
    "inverse": sm.families.links.InversePower,
}


def response(name, predictor, random):
    mean, chance = np.exp(predictor), special.expit(predictor)
    if name == "binomial":
        return 1.0 * (random.random(len(mean)) < chance)
    if name == "fractional":
        return random.binomial(3, chance) / 3
    if name == "gamma":
        return random.gamma(2, mean / 2)
    if name == "tweedie":
        return random.gamma(random.poisson(np.sqrt(mean)), np.sqrt(mean))
    return 1.0 * random.poisson(mean * random.gamma(2, 0.5, len(mean)))


def columns_of(name, n=400, seed=0, intercept=0.0):
    random = np.random.default_rng([seed, *name.encode()])
    a, b, w = random.normal(size=(3, n))
    return {"y": response(name, intercept + 0.8 * a - 0.5 * b, random), "a": a, "b": b, "w": w}


def model_of(columns, **spec):
    return analyse(columns, {"response": "y", "findings": QUICK, **spec}).models[0]


def statsmodels_fit(name, link, y, X, alpha=None, **options):
    own = LINKS[link]()
    family = {
        "binomial": lambda: sm.families.Binomial(own),
        "fractional": lambda: sm.families.Binomial(own),
        "poisson": lambda: sm.families.Poisson(own),
        "negative_binomial": lambda: sm.families.NegativeBinomial(own, alpha=alpha),
        "gamma": lambda: sm.families.Gamma(own),
        "tweedie": lambda: sm.families.Tweedie(own, var_power=1.5, eql=True),
    }[name]()
    model = sm.GLM(y, sm.add_constant(X), family=family, **options)
    is_unit = name == "binomial" and options.get("var_weights") is None
    return model.fit(
        tol=1e-13, tol_criterion="params", maxiter=300, scale=None if is_unit else "X2"
    )
