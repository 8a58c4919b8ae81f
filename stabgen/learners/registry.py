"""The learners that have a name. They are named and not imported, so that a help text loads none of them."""

from typing import NamedTuple


class Entry(NamedTuple):
    """Where a learner's class is, and its estimator for each kind of target that it can learn on a table.

    ``LearnerClassifier`` and ``LearnerRegressor`` serve a learner that has no estimator of its own.
    """

    path: str
    binary: str | None = None
    numeric: str | None = None
    multi_class: str | None = None

    def estimator_for(self, kind: str) -> str | None:
        return {"binary": self.binary, "numeric": self.numeric, "multi-class": self.multi_class}[kind]

    @property
    def dotted_name(self) -> str:
        return f"stabgen.learners.{self.path}"


LEARNERS = {
    "mean": Entry("mean:Mean"),
    "ridge": Entry("ridge:Ridge", numeric="StableRidge"),
    "logistic": Entry("logistic:Logistic", binary="StableLogisticRegression"),
    "svm": Entry("svm:SVM", binary="StableSVC"),
    "kernel_ridge": Entry("kernel_ridge:KernelRidge", numeric="StableKernelRidge"),
    "kernel_svm": Entry("kernel_svm:KernelSVM", binary="StableSVC"),
    "huber": Entry("huber:Huber", numeric="StableHuberRegressor"),
    "gradient_descent": Entry("descent:GradientDescent"),
    "sgd": Entry("descent:SGD", binary="StableSGDClassifier", numeric="StableSGDRegressor"),
    "subbagging": Entry(
        "subbagging:Subbagging", "SubbaggingClassifier", "SubbaggingRegressor", "SubbaggingClassifier"
    ),
    "network": Entry("network.learner:Network"),
    "ontology_score": Entry("ontology.score:OntologyScore"),
    "ontology_vector": Entry("ontology.vector:OntologyVector"),
    "memoriser": Entry("hard_instances:Memoriser"),
    "signed_memoriser": Entry("hard_instances:SignedMemoriser"),
    "mean_field": Entry("hard_instances:MeanField"),
    "import": Entry("adapter:EstimatorAdapter"),
}
DEFAULT_LEARNERS = {"binary": "logistic", "numeric": "ridge", "multi-class": "subbagging"}


def table_learners(kind: str | None = None) -> list[str]:
    """The learners for this kind of target, or for any, with the defaults first."""
    if kind is None:
        return list(dict.fromkeys(name for each in DEFAULT_LEARNERS for name in table_learners(each)))
    able = [name for name, entry in LEARNERS.items() if entry.estimator_for(kind)]
    return sorted(able, key=lambda name: name != DEFAULT_LEARNERS[kind])
