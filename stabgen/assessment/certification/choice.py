"""Training the models that share delta, and choosing the one to hand over."""

from tqdm import tqdm

from stabgen.assessment.certification.options import Attempt
from stabgen.assessment.certification.task import Certified, Task
from stabgen.errors import option

_STANDARD_ERRORS = 3


def trained(task: Task, attempts: list[Attempt], delta: float) -> list[Certified]:
    """The models that could be certified. The others' shares of ``delta`` are lost: the rows decided that."""
    usable = [each for each in attempts if each.method == "holdout" or not task.may_have_copies]
    if not usable:
        raise ValueError(
            f"Some {task.split.unit} repeat, and the method {attempts[0].method} is void if they are copies. "
            f"Pass {option('independent', True)} if they repeat by chance, or {option('method', 'holdout')}, "
            "whose bound holds either way."
        )
    done, failures = [], []
    with tqdm(usable, unit=" models", leave=False, disable=None) as progress:
        for attempt in progress:
            progress.set_description(f"{attempt.learner}, {attempt.method}")
            try:
                done.append(attempt.run(delta / len(attempts)))
            except SystemExit as error:
                raise ValueError(f"{attempt.learner} called sys.exit({error.code!r}).") from error
            except Exception as error:
                if len(usable) == 1:
                    raise
                failures.append(error)
                task.split.table.note(
                    f"Left out {attempt.learner} by {attempt.method}, which failed: {error}"
                )
    if failures and len(failures) >= len(usable) - 1:  # nothing is left, or only the constant
        raise failures[-1]
    return done


def least(task: Task, models: list[Certified]) -> Certified:
    """The model with the least bound, of those that were seen to beat a constant or are one.

    On a small test, a model that is worse than the constant often has the lower bound by luck.
    """

    def is_sound(each: Certified) -> bool:
        return each.learner == "constant" or each.excess < 0 or not _is_useless(task, each)

    return min(list(filter(is_sound, models)) or models, key=lambda each: each.certificate.certified_risk)


def check_beats_constant(task: Task, chosen: Certified) -> None:
    """Refuse a model of our choice that is clearly worse than a constant, which was given no delta."""
    trivial = task.trivial_risk(chosen.model.loss, chosen.rows)
    if chosen.method != "holdout" and chosen.excess > _STANDARD_ERRORS * (trivial / len(chosen.rows)) ** 0.5:
        raise ValueError(
            f"The model that the method {chosen.method} gives is clearly worse than a constant prediction: "
            f"its loss is {trivial + chosen.excess:.3g}, and the constant's {trivial:.3g}. Leave out "
            f"{option('method')} for a better one, or name {option('learner', chosen.learner)} to have it."
        )


def _is_useless(task: Task, each: Certified) -> bool:
    return each.certificate.certified_risk >= task.trivial_risk(each.model.loss, each.rows)
