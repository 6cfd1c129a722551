"""Running batches on an IBM device, so that no job is lost, sent twice or sent unasked."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import qiskit_ibm_runtime as runtime
from qiskit_ibm_runtime.options_models import SamplerOptions

from qpn.backends.base import Backend, Batch, Spending
from qpn.backends.device.forecast import Forecast
from qpn.backends.device.placement import Device
from qpn.backends.ibm import sending
from qpn.backends.ibm.account import calling, find_device, without_token
from qpn.backends.ibm.approval import approve, generous_limit
from qpn.backends.ibm.journal import Journal, device_seconds
from qpn.backends.ibm.packing import Job, pack
from qpn.backends.ibm.tracking import Tracker, wait
from qpn.backends.profiles import IbmProfile
from qpn.backends.shots import load_shots, save_shots
from qpn.backends.spending import announce, resume_command
from qpn.errors import BackendError, InputError, RunPaused
from qpn.model.arrays import Booleans


class IbmBackend(Backend):
    """`options` and `mode` are those of a caller's own sampler."""

    spends_device_time = True

    def __init__(
        self,
        device: runtime.IBMBackend,
        profile: IbmProfile,
        spending: Spending,
        options: SamplerOptions | None = None,
        mode: runtime.Session | None = None,
    ) -> None:
        self.name, self._device, self._mode = device.name, device, mode
        # A resume must reach the same device and instance, whichever is least busy by then.
        pinned = {"backend": device.name, "instance": device._instance}
        self._profile = profile.model_copy(update=pinned)
        self._spending = replace(spending, max_seconds=spending.max_seconds or profile.max_seconds)
        self._options = options or sending.profile_options(profile)

    @classmethod
    def connect(cls, profile: IbmProfile, spending: Spending) -> "IbmBackend":
        return cls(find_device(profile), profile, spending)

    def description(self) -> str | dict[str, object]:
        return self._profile.table()

    def run(self, batch: Batch) -> list[Booleans]:
        if batch.folder is not None:
            resume = resume_command(batch.folder)
            with calling(self._device.service, f"Nothing is lost. Continue with: {resume}"):
                return self._run(batch, Journal(batch.folder), resume)
        if self._spending.dry_run:
            with calling(self._device.service, "Try again."):
                self._approve_whole(self._forecast(batch))
        raise InputError(f"a run on {self.name} needs a folder. Start it with qpn.learn.")

    @cached_property
    def _placer(self) -> Device:
        return Device(self.name, self._device.target, self._profile.dynamic)

    def _run(self, batch: Batch, journal: Journal, resume: str) -> list[Booleans]:
        tracker, forecast = Tracker(self._device, journal), None
        if (jobs := journal.plans.get(batch.index)) is None:
            forecast = self._forecast(batch)
            jobs = self._pack(forecast)
        planned = dict(zip(journal.tags(batch.index, jobs), jobs, strict=True))
        awaited = [tag for tag in planned if not journal.shots_path(tag).exists()]
        if self._spending.dry_run:
            tracker.refresh()
            living = set(tracker.living(awaited))
        else:
            tracker.wait_for_unanswered()
            living = set(tracker.one_each(awaited))
        journal.check_plan(batch, jobs)
        if unsent := {tag: planned[tag] for tag in awaited if tag not in living}:
            forecast = forecast or self._forecast(batch)
            if self._spending.max_seconds:
                tracker.wait_for_charges()
            failures = [tracker.failures(tag) for tag in unsent]
            limits = self._approve(forecast, list(unsent.values()), failures, journal.seconds)
            pubs = {tag: self._pubs(forecast, job) for tag, job in unsent.items()}
            journal.record_plan(batch, jobs)
            announce(f"If this run is interrupted, continue it with: {resume}")
            self._send(unsent, pubs, limits, journal, tracker)
        elif self._spending.dry_run:
            raise RunPaused(
                f"{batch.summary()} is already at {self.name}. Dry run: nothing was sent."
            )
        self._collect(batch, {tag: planned[tag] for tag in awaited}, journal, tracker, resume)

        rows: list[list[Booleans]] = [[] for _ in batch.requests]
        for tag, job in planned.items():
            saved = load_shots(journal.shots_path(tag)) or []
            for (place, _), bits in zip(job.parts, saved, strict=True):
                rows[place].append(bits)
        return [np.concatenate(parts) for parts in rows]

    def _forecast(self, batch: Batch) -> Forecast:
        rough = Forecast.rough(batch, self._placer)
        if rough.usable_share < self._profile.min_usable_share / 2:
            # This refuses it. Placing every circuit of a hopeless batch can take minutes.
            self._approve_whole(rough)
        return Forecast.of(batch, self._placer)

    def _shot_seconds(self, forecast: Forecast) -> list[float]:
        delay = self._options.execution.rep_delay or self._device.configuration().default_rep_delay
        return [delay + placed.seconds for placed in forecast.placed]

    def _pack(self, forecast: Forecast) -> list[Job]:
        shots = [request.shots for request in forecast.batch.requests]
        sizes = [len(placed.circuit) for placed in forecast.placed]
        return pack(shots, self._shot_seconds(forecast), sizes)

    def _approve(
        self, forecast: Forecast, jobs: list[Job], failures: list[int], spent: float
    ) -> list[int]:
        estimates = [job.seconds(self._shot_seconds(forecast)) for job in jobs]
        return approve(
            forecast,
            estimates,
            list(map(generous_limit, estimates, failures)),
            spent=spent,
            spending=self._spending,
            min_usable_share=self._profile.min_usable_share,
            quota=self._device.service.usage(),
        )

    def _approve_whole(self, forecast: Forecast) -> None:
        jobs, folder = self._pack(forecast), forecast.batch.folder
        self._approve(forecast, jobs, [0] * len(jobs), device_seconds(folder) if folder else 0.0)

    def _pubs(self, forecast: Forecast, job: Job) -> list[Any]:
        target = self._placer.target
        return [sending.pub(forecast.placed[place].circuit, n, target) for place, n in job.parts]

    def _send(
        self,
        jobs: dict[str, Job],
        pubs: dict[str, list[Any]],
        limits: list[int],
        journal: Journal,
        tracker: Tracker,
    ) -> None:
        with ExitStack() as stack:
            mode = self._mode or self._device
            if self._mode is None and len(jobs) > 1:
                # The jobs of a batch wait in the queue once, and only their device time is billed.
                mode = stack.enter_context(closing(runtime.Batch(self._device)))
            for (tag, job), limit in zip(jobs.items(), limits, strict=True):
                tags = [journal.run_tag, tag]
                options = sending.job_options(self._options, job, pubs[tag], tags, limit)
                journal.record("sending", tag=tag, limit=limit)
                try:
                    sent = runtime.Sampler(mode, options).run(pubs[tag], shots=job.shots)
                except runtime.exceptions.IBMError:
                    # The service may have taken the job, even several times, and failed to say so.
                    if not (kept := tracker.one_each([tag])):
                        raise
                    sent = kept[tag]
                tracker.accept(sent, tag)
                announce(f"Sent job {sent.job_id()} to {self.name}.")

    def _collect(
        self, batch: Batch, awaited: dict[str, Job], journal: Journal, tracker: Tracker, resume: str
    ) -> None:
        """Save each job's shots as they arrive. A failure is raised after the others are in."""
        widths = [request.experiment.num_bits for request in batch.requests]
        kept, faults, pending = tracker.one_each(list(awaited)), [], 0
        for tag, job in awaited.items():
            remote = kept.get(tag) or tracker.latest(tag)
            if self._spending.detach and not remote.in_final_state():
                pending += 1
            elif wait(remote) != "DONE":
                cause = (remote.error_message() or f"Job {remote.job_id()} was cancelled.").strip()
                faults.append(without_token(self._device.service, cause))
            elif shots := sending.shots_of(remote.result(), job, widths):
                save_shots(journal.shots_path(tag), shots)
            else:
                faults.append(
                    f"Job {remote.job_id()} did not return the shots it was asked for. A resume "
                    "reads it again, and does not send it again."
                )
        tracker.refresh()
        if self._spending.max_seconds and not self._spending.detach:
            # Nothing looks at a finished run's jobs again, and a sweep counts them against its cap.
            tracker.wait_for_charges()
        if faults:
            raise BackendError(
                "\n".join(faults)
                + f"\nAll other shots are saved. To send only what is missing: {resume}"
            )
        if pending:
            raise RunPaused(f"{pending} job(s) are waiting at {self.name}. Continue with: {resume}")
