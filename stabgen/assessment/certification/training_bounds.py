"""The methods whose bound counts the rows that the model was trained on: stability and out-of-bag."""

from dataclasses import replace
from typing import Any

from stabgen.assessment.certification.forecast import out_of_bag_forecast, stability_forecast
from stabgen.assessment.certification.task import Certified, Task
from stabgen.assessment.certification.tuning import Candidate, candidates, most_promising
from stabgen.assessment.estimator_specs import EstimatorSpec
from stabgen.data.inputs import Inputs
from stabgen.estimators.certificates import PROOF_NOTES, stability_certificate
from stabgen.estimators.from_learner import authors_proof
from stabgen.estimators.subbagging import AVERAGED_OVER_VOTERS, INDEPENDENT_MEMBERS
from stabgen.guarantees import Certificate


def by_training_rows(task: Task, spec: EstimatorSpec, method: str, delta: float) -> Certified:
    """Tune on the pilot, and then train and certify on the main rows, of which each subject has one."""
    split, n = task.split, len(task.split.main)
    inputs = task.inputs_for(spec, split.encoder, split.main)
    X, y = task.rows(inputs, split.main), split.y[split.main]
    if task.classifies and (y == y[0]).all():
        raise ValueError(
            f"Outside the pilot, every row of {split.target} has one class. More rows are needed."
        )
    tried = _tried_on_pilot(task, spec, inputs)
    chosen = most_promising(tried, n=n, delta=delta) if tried else None
    settings = spec.given if chosen is None else chosen.settings
    estimator: Any = spec.build(settings).fit(X, spec.centred(y))
    loss = "zero_one" if task.classifies else estimator.learner_.loss_function.name
    model = task.model(estimator, inputs, loss, centre=spec.centre)
    codes, vote = model.codes(X), getattr(estimator, "vote_", None)
    risk = float(task.losses(loss, codes, split.main).mean())
    factor = 2 if vote == "majority" else 1
    if method == "out_of_bag":
        proved = estimator.out_of_bag_certificate(delta)
        risk = proved.empirical_risk
        forecast = out_of_bag_forecast(proved, estimator.learner_.layout(n)[1], factor)
    else:
        proved = estimator.certificate(delta)
        if spec.centre:
            proved = _recentred(proved, spec, estimator, risk)
        forecast = stability_forecast(proved, tried, chosen, factor)
    assumptions = [
        f"Preprocessing and tuning saw the {split.pilot_size:,} pilot rows only; the bound does not use them."
        if split.pilot_size
        else "Nothing was tuned, and preprocessing saw no row"
        + (": text columns are hashed." if task.raw_names is None else " outside a member's own bag."),
        *[INDEPENDENT_MEMBERS] * (INDEPENDENT_MEMBERS in proved.assumptions),
        *[AVERAGED_OVER_VOTERS] * (vote == "randomised"),
        *authors_proof(estimator),
        *(note for note in proved.assumptions if note in PROOF_NOTES),
    ]
    return Certified(
        certificate=replace(proved, assumptions=tuple(assumptions)),
        model=model,
        method=method,
        learner=spec.name,
        settings={**spec.fixed, **settings},
        rows=split.main,
        codes=codes,
        training_n=n,
        forecast=forecast,
        excess=risk - task.trivial_risk(loss, split.main),
    )


def _tried_on_pilot(task: Task, spec: EstimatorSpec, inputs: Inputs) -> list[Candidate]:
    """Tuning sees the pilot's rows, and of the main rows only how many they are."""
    split = task.split
    if not split.pilot_size or not spec.is_tuned(classifies=task.classifies):
        return []
    rows = split.one_each(split.order[: split.pilot_size])[: spec.learner.max_tuning_rows]
    X, y = task.rows(inputs, rows), split.y[rows]
    return candidates(spec, X, y, n=len(split.main), classifies=task.classifies)


def _recentred(proved: Certificate, spec: EstimatorSpec, estimator: Any, risk: float) -> Certificate:
    """The certificate for the loss on the target's own range, which is narrower than the estimator's."""
    return stability_certificate(
        empirical_risk=risk,
        n=proved.n,
        stability=spec.stability(estimator.learner_, proved.n),
        delta=proved.delta,
        solver_error=spec.target_bound * proved.solver_error,
    )
