"""Guided lessons: a question, a prediction to make, and the runs that answer it. Tests check each answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from mlir_core.errors import InputError
from mlir_core.experiments import planning, running
from mlir_core.experiments.grid import Part
from mlir_core.lazy import pd
from mlir_core.readers import loading
from mlir_core.readers.loading import Origin
from mlir_core.results import ANY_LINEAR, BOUNDED
from mlir_core.teaching.scenes import FILM_CHECKPOINTS

AS_ANY_LINEAR = dict(zip(BOUNDED, ANY_LINEAR))
FILMED = 4  # a lesson's film shows its first arms, up to this many


@dataclass(frozen=True)
class Arm:
    """One row of a lesson's evidence."""

    label: str
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    backbone: str = "resnet50"


@dataclass(frozen=True)
class Lesson:
    title: str
    question: str
    options: list[str]
    answer: int
    explanation: str
    data: str
    arms: list[Arm]
    metrics: list[str]
    scene: dict[str, Any] = field(default_factory=dict)  # the playground's settings, for a lesson on 2-D data
    order: tuple[int, ...] = (0, 1, 2)  # in which the options are shown. A link's `guess` is a place in `options`
    address: str = ""  # its name in a link, if its key would give the answer away

    def parts(self) -> list[Part]:
        """One for each arm: ten seeds on a 2-D set's last domain; five on each domain of PACS."""
        parts = []
        extent = {"target": "D", "seeds": 10, "checkpoints": FILM_CHECKPOINTS} if self.scene else {"seeds": 5}
        for arm in self.arms:
            origin = Origin(self.data, arm.backbone)
            if (card := loading.describe(origin)) is None:
                raise InputError(f"This lesson needs {self.data} with {arm.backbone} features.")
            parts.append(Part(origin, card, planning.sweep(card, method=arm.method, **extent, **arm.settings)))
        return parts

    @property
    def is_about_target(self) -> bool:
        return self.metrics[0].startswith("target")

    def asked(self, bounded: bool) -> str:
        """The metric that its film shows."""
        return self.metrics[0] if bounded else AS_ANY_LINEAR.get(self.metrics[0], self.metrics[0])

    def shown_metrics(self, bounded: bool) -> list[str]:
        """Its metrics under one measure of discrepancy. A lesson that compares the two measures always shows both."""
        renamed = {} if bounded or set(self.metrics) & set(ANY_LINEAR) else AS_ANY_LINEAR
        return [renamed.get(metric, metric) for metric in self.metrics]

    def verdict(self, guess: int) -> str:
        if guess == self.answer:
            return f"**That is what we measure.** {self.explanation}"
        return f"**We measure otherwise: {self.options[self.answer]}.** {self.explanation}"

    def evidence(self) -> pd.DataFrame:
        """The finished runs, each with its arm's label."""
        tables = (running.collect(part.card, part.plan).table for part in self.parts())
        return pd.concat(table.assign(arm=arm.label) for arm, table in zip(self.arms, tables))

    def film_parts(self) -> list[Part]:
        """The runs at the seed where the filmed arms lie nearest to their medians, on the metric asked about."""
        filmed = [arm.label for arm in self.arms[:FILMED]]
        by_seed = self.evidence().pivot_table(self.metrics[0], "seed", "arm")[filmed]
        seed = int((by_seed - by_seed.median()).abs().sum(axis=1).idxmin())
        return [part._replace(plan=[part.plan[seed]]) for part in self.parts()[:FILMED]]


def _three(**settings: Any) -> list[Arm]:
    return [Arm("ERM", "erm"), Arm("Invariance", "invariance", settings), Arm("Bilevel", "bilevel", settings)]


LESSONS = {
    "invariance-helps": Lesson(
        "Does invariance help?",
        "Three sources show two moons turned by 0°, 20° and 40°. The target is turned by 60°. All three methods "
        "classify the sources almost perfectly. What happens on the target?",
        ["All three do equally well", "ERM does best", "Invariance and bilevel beat ERM"],
        2,
        "Many boundaries fit the sources, and ERM takes any of them. Making the turned copies look alike in the "
        "embedding favours one that ignores the turning, and that carries on to a larger turn.",
        "moons",
        _three(alpha=3, gamma=3),
        ["target_accuracy", BOUNDED.source],
        {"set": "moons"},
        order=(2, 0, 1),
        address="turned-moons",
    ),
    "shrunk-not-removed": Lesson(
        "Do the domains become the same?",
        "Each source lies at its own height. Under invariance, no classifier with small weights can do much better on "
        "one source than on another: the bounded discrepancy falls almost to 0. Now let the weights be of any size. "
        "What is the discrepancy of any linear classifier, which is near 1 under ERM?",
        ["Almost 0 too", "Lower, but still large", "Higher than under ERM"],
        1,
        "The methods shrink the direction of the embedding that separates the domains, and do not remove it. Small "
        "weights cannot use so faint a direction, but large ones magnify it again. The task classifier does not "
        "magnify it, so accuracy on the target rises as the bounded discrepancy falls.",
        "offset",
        _three(alpha=3, gamma=3),
        [BOUNDED.source, ANY_LINEAR.source, "target_accuracy"],
        {"set": "offset"},
        address="two-measures",
    ),
    "sources-agree": Lesson(
        "Is it enough that the sources agree?",
        "In every source, a higher point is more likely class 1. In the target that is reversed. Invariance brings "
        "the sources closer together, and is 99% right on them. How accurate is it on the target?",
        ["About as accurate as on the sources", "Somewhat less, but above chance", "Worse than chance"],
        2,
        "The shortcut points the same way in every source, so the sources can be brought closer without giving it up. "
        "Their agreement promises nothing about a target outside their hull, which stays far from them all.",
        "shortcut",
        _three(alpha=3, gamma=3),
        ["target_accuracy", BOUNDED.source, BOUNDED.target],
        {"set": "shortcut"},
        address="shortcut",
    ),
    "invariance-hurts": Lesson(
        "What if class shares differ?",
        "The two classes look the same in every domain; only their proportions differ. On batches that keep those "
        "proportions, we make the domains look alike: by invariance, and by DANN, which trains the embedding to fool a "
        "classifier of domains. What happens to accuracy on the sources themselves?",
        ["It rises", "It stays the same", "It falls"],
        2,
        "If the domains look alike in the embedding, each gets the same share of “class 1” answers, and that cannot be "
        "right for them all. DANN enforces just that, and loses much accuracy. Invariance loses a little, by "
        "narrowing a gap that the labels cause. Balanced batches make the shares equal, and remove the harm.",
        "proportions",
        [
            Arm("ERM, unbalanced", "erm", {"balanced": False}),
            Arm("Invariance, unbalanced", "invariance", {"alpha": 10, "balanced": False}),
            Arm("DANN, unbalanced", "dann", {"weight": 10, "balanced": False}),
            Arm("DANN, balanced", "dann", {"weight": 10}),
            Arm("Invariance, balanced", "invariance", {"alpha": 10}),
        ],
        ["source_accuracy", "target_accuracy"],
        {"set": "proportions", "inner": 10.0, "balanced": False},
        order=(0, 2, 1),
        address="class-shares",
    ),
    "unbounded": Lesson(
        "What if adversaries have no bound?",
        "The paper puts no limit on the adversaries' weights. A stronger adversary should measure the gap better. "
        "What does lifting our limit do to accuracy on the sources?",
        ["It rises", "It stays the same", "It falls"],
        2,
        "An adversary can multiply any gap just by scaling its weights up. The gap's gradient is then much "
        "larger than the task loss's, so the updates reduce the gap and hardly learn the classes.",
        "moons",
        [Arm("Bounded", "invariance", {"alpha": 10}), Arm("Unbounded", "invariance", {"alpha": 10, "bounded": False})],
        ["source_accuracy", BOUNDED.source],
        {"set": "moons", "inner": 10.0, "bounded": False},
        order=(2, 1, 0),
    ),
    "alpha-and-gamma": Lesson(
        "What do α and γ each do?",
        "With α = γ = 0, bilevel is ERM. We switch on one factor at a time. Which lowers the discrepancy among the "
        "sources by the end of training?",
        ["Only α", "Only γ", "Each of them alone"],
        2,
        "They act at different times. γ weighs the outer gradient during meta-training. With γ = 0 the inner step is "
        "discarded unused, so α does nothing until meta-test, where it weighs the gaps: see the film's late drop.",
        "offset",
        [Arm(f"α = {a}, γ = {g}", "bilevel", {"alpha": a, "gamma": g}) for a, g in [(0, 0), (3, 0), (0, 3), (3, 3)]],
        [BOUNDED.source, "target_accuracy"],
        {"set": "offset", "outer": 0.0},
        order=(0, 2, 1),
    ),
    "the-papers-win": Lesson(
        "Do we see the paper's win?",
        "On PACS the paper publishes 86.8% for bilevel and 84.7% for invariance. We compare them on frozen ResNet-50 "
        "features, with each of the four domains held out in turn. What do we measure?",
        [
            "Bilevel leads by about two points",
            "They are within a point of each other",
            "Invariance leads by two points",
        ],
        1,
        "This neither reproduces nor refutes the paper. It fine-tunes the whole network, where we train a small head; "
        "it searches 20 settings; its adversaries are unbounded; and its tables give no intervals, so we cannot tell "
        "how much of its margin is seed noise.",
        "pacs",
        _three(),
        ["target_accuracy", BOUNDED.source, BOUNDED.target],
    ),
    "backbone": Lesson(
        "The method, or the backbone?",
        "On PACS you may change one thing: ERM for bilevel, or ResNet-18 features for DINOv2's. Which gains more?",
        ["The method", "The backbone", "They gain about the same"],
        1,
        "The methods can only rearrange what the features already hold. DINOv2 was pretrained on far more varied "
        "images, perhaps including sketches and cartoons, so to it the target may not be so unseen.",
        "pacs",
        [
            Arm(f"{b}, {m}", m, {}, b)
            for b in ("resnet18", "resnet50", "dinov2-small")
            for m in ("erm", "invariance", "bilevel")
        ],
        ["target_accuracy"],
        order=(0, 2, 1),
    ),
}
BY_ADDRESS = {lesson.address or key: lesson for key, lesson in LESSONS.items()}
