"""The ways to get through a large job sooner: a screen, a student, and a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stancekit.core.errors import InputError, refuse_any
from stancekit.core.model import Model
from stancekit.core.post import Target
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.io.store import Shelf
from stancekit.jobs import teaching
from stancekit.jobs.job import Job


@dataclass(frozen=True)
class Speed:
    runtime: Runtime = field(default_factory=Runtime)
    relevant_only: bool = False
    fast: bool | teaching.Plan = False
    min_agreement: float | None = None
    save_student: Path | None = None
    ray: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        runtime, least = self.runtime, self.min_agreement
        faults = {
            "--fast reads a post once for all its targets, so --relevant-only would save nothing. "
            "Give one of them": self.fast and self.relevant_only,
            "--save-student and --min-agreement need --fast": not self.fast
            and (self.save_student or least is not None),
            "--min-agreement takes a share from 0 to 1, such as 0.85": not 0 <= (least or 0) <= 1,
            "--workers needs --ray, and a number from 1": self.workers is not None
            and not (self.ray and self.workers > 0),
            "--dry-run cannot foresee what --fast or --ray would ask": runtime.dry_run
            and (self.fast or self.ray),
            "--ray cannot keep to a limit on LLM calls, nor speed up an LLM's server. Use "
            "--llm-concurrency": self.ray and (runtime.llm_url or runtime.max_calls is not None),
        }
        refuse_any(faults)

    def screened(self, model: Model, targets: Sequence[Target]) -> Model:
        if not self.relevant_only:
            return model
        if not (targets and model.needs_target):
            raise InputError("--relevant-only chooses among targets. Name them with -t.")
        from stancekit.methods.relevance import RelevantOnly

        return RelevantOnly(model, targets, self._here)

    @property
    def _here(self) -> Runtime:
        """A small helper model runs on this machine, whatever the main one needs."""
        return Runtime(self.runtime.device, self.runtime.precision, language=self.runtime.language)

    def taught(self, job: Job, shelf: Shelf | None) -> tuple[Job, teaching.Outcome | None]:
        """The job to run in this one's place."""
        if not self.fast:
            return job, None
        if self.save_student:
            model_folder.check_destination(self.save_student, job.corpus.paths)
        plan = self.fast if isinstance(self.fast, teaching.Plan) else teaching.Plan()
        if self.min_agreement is not None:
            plan = replace(plan, least_agreement=self.min_agreement)
        outcome = teaching.teach(job, plan, self._here, shelf and shelf.within(repr(plan)))
        if self.save_student and outcome.student:
            outcome.student.save(self.save_student)
        elif self.save_student:
            outcome.why_not += f" Nothing was written to {self.save_student}."
        return job if outcome.model is job.model else replace(job, model=outcome.model), outcome
