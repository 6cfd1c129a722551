"""Running batches on an IBM device, so that no job is lost, sent twice or sent unasked."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import qiskit_ibm_runtime as runtime
from qiskit_ibm_runtime.options_models import SamplerOptions

from qpn.backends.base import Backend, Batch, Quote, Spending
from qpn.backends.device.forecast import Forecast
from qpn.backends.device.outlook import Outlook
from qpn.backends.device.placement import Device, Placed
from qpn.backends.ibm import sending
from qpn.backends.ibm.account import calling, without_token
from qpn.backends.ibm.approval import LONGEST_JOB_SECONDS, Allowance, quote_jobs
from qpn.backends.ibm.journal import Journal
from qpn.backends.ibm.packing import Job, pack
from qpn.backends.ibm.submission import submit
from qpn.backends.ibm.tracking import Tracker, wait
from qpn.backends.profiles import IbmProfile
from qpn.backends.shots import save_shots
from qpn.backends.spending import Gate, announce, resume_command
from qpn.circuits.qiskit_internals import instance_of
from qpn.errors import BackendError, InputError, RunPaused
from qpn.model.arrays import Booleans


class IbmBackend(Backend):
    """`options` and `mode` are those of a caller's own sampler."""

    def __init__(
        self,
        device: runtime.IBMBackend,
        profile: IbmProfile,
        options: SamplerOptions | None = None,
        mode: runtime.Session | None = None,
    ) -> None:
        self.name, self._device, self._mode = device.name, device, mode
        # A resume must reach the same device and instance, whichever is least busy by then.
        pinned = {"backend": device.name, "instance": instance_of(device)}
        self._profile = profile.model_copy(update=pinned)
        self._options = options or sending.profile_options(profile)

    def description(self) -> str | dict[str, object]:
        return self._profile.table()

    def run(self, batch: Batch) -> list[Booleans]:
        """With no terms, this can only collect. Jobs are sent through a quote."""
        return Gate(self, Spending()).run(batch)

    def quote(self, batch: Batch, spending: Spending) -> Quote:
        spending = replace(spending, max_seconds=spending.max_seconds or self._profile.max_seconds)
        if batch.folder is None and not spending.dry_run:
            raise InputError(f"a run on {self.name} needs a folder. Start it with qpn.learn.")
        with self._calling(batch.folder):
            return self._quote(batch, Tracker(self._device, Journal(batch.folder)), spending)

    def collect(self, folder: Path, index: int, spending: Spending) -> list[Booleans] | None:
        tracker = Tracker(self._device, Journal(folder))
        with self._calling(folder):
            tracker.wait_for_unanswered()
            planned = tracker.journal.sent_jobs(index)
            missing = tracker.journal.missing(planned)
            living = {tag: missing[tag] for tag in tracker.one_each(list(missing))}
            self._fetch(living, tracker, spending)
        return tracker.journal.shots(planned) or None

    @cached_property
    def _placer(self) -> Device:
        suppression = sending.modelled_suppression(self._options)
        return Device(self.name, self._device.target, self._profile.dynamic, suppression)

    def _calling(self, folder: Path | None) -> AbstractContextManager[None]:
        way_on = f"Nothing is lost. Continue with: {resume_command(folder)}" if folder else ""
        return calling(self._device.service, way_on or "Try again.")

    def _quote(self, batch: Batch, tracker: Tracker, spending: Spending) -> Quote:
        journal, forecast = tracker.journal, None
        if (jobs := journal.plans.get(batch.index)) is None:
            forecast = self._forecast(batch, journal)
            jobs = self._pack(forecast)
        planned = dict(zip(journal.tags(batch.index, jobs), jobs, strict=True))
        missing = journal.missing(planned)
        if spending.dry_run:
            tracker.refresh()
            living = set(tracker.living(list(missing)))
        else:
            tracker.wait_for_unanswered()
            living = set(tracker.one_each(list(missing)))
        journal.check_plan(batch, jobs)
        unsent = {tag: job for tag, job in missing.items() if tag not in living}

        def finish(limits: list[int]) -> list[Booleans]:
            with self._calling(batch.folder):
                if forecast and unsent:
                    pubs = {tag: self._pubs(forecast, job) for tag, job in unsent.items()}
                    journal.record_plan(batch, jobs)
                    announce(f"If this run is interrupted, continue it with: {journal.resume}")
                    self._send(unsent, pubs, limits, tracker)
                elif batch.index not in journal.plans:
                    journal.record_plan(batch, jobs)
                if faults := self._fetch(missing, tracker, spending):
                    raise BackendError(
                        "\n".join(faults) + "\nAll other shots are saved. To send only what is "
                        f"missing: {journal.resume}"
                    )
            shots = zip(journal.shots(planned), batch.requests, strict=True)
            return [bits[:, : request.experiment.num_bits] for bits, request in shots]

        if not unsent:
            text = f"{batch.summary()} is already at {self.name}."
            return Quote(text, partial(finish, []), is_paid_for=True)
        forecast = forecast or self._forecast(batch, journal)
        return self._offer(forecast, unsent, finish, tracker, spending.max_seconds)

    def _offer(
        self,
        forecast: Forecast,
        jobs: dict[str, Job],
        send: Callable[[list[int]], list[Booleans]],
        tracker: Tracker,
        cap: float | None,
    ) -> Quote:
        if cap:
            tracker.wait_for_charges()
        journal, seconds = tracker.journal, self._shot_seconds(forecast)
        own = self._options.max_execution_time or self._options.environment.max_execution_time
        most = min(own or LONGEST_JOB_SECONDS, LONGEST_JOB_SECONDS)
        outlook = Outlook.of(forecast, self._profile.min_usable_share)
        if journal.has_sent(forecast.batch.index):
            outlook = Outlook(outlook.text)  # The rest of the batch is paid for.
        if is_mock := self.name.startswith("mock_"):
            text = "\n  A mock device only validates jobs. Its shots are random."
            outlook = replace(outlook, text=outlook.text + text)
        allowances = [
            Allowance.of(job.seconds(seconds), journal.timed_out_at(tag), most)
            for tag, job in jobs.items()
        ]
        spent, quota = journal.seconds, {} if is_mock else tracker.quota()
        return quote_jobs(forecast, outlook, allowances, send, spent=spent, cap=cap, quota=quota)

    def _forecast(self, batch: Batch, journal: Journal) -> Forecast:
        """Placing every circuit can take minutes, so a few decide on a refusal."""
        rough = Forecast.rough(batch, self._placer)
        refusal = Outlook.of(rough, self._profile.min_usable_share).refusal
        if refusal and not journal.has_sent(batch.index):
            return rough
        forecast = Forecast.of(batch, self._placer)
        if self._placer.suppression is not None:
            return forecast
        prepared: dict[Hashable, Placed] = {}
        placed = []
        for request, each in zip(batch.requests, forecast.placed, strict=True):
            if (key := request.experiment.template_key or each) not in prepared:
                prepared[key] = sending.as_prepared(each, self._options, self._device)
            placed.append(replace(prepared[key], circuit=each.circuit))
        return replace(forecast, placed=placed)

    def _shot_seconds(self, forecast: Forecast) -> list[float]:
        delay = self._options.execution.rep_delay or self._device.configuration().default_rep_delay
        return [delay + placed.seconds for placed in forecast.placed]

    def _pack(self, forecast: Forecast) -> list[Job]:
        shots = [request.shots for request in forecast.batch.requests]
        sizes = [len(placed.circuit) for placed in forecast.placed]
        broadcasts = [placed.broadcasts for placed in forecast.placed]
        return pack(shots, self._shot_seconds(forecast), sizes, broadcasts)

    def _pubs(self, forecast: Forecast, job: Job) -> list[Any]:
        target = self._placer.target
        return [sending.pub(forecast.placed[place], n, target) for place, n in job.parts]

    def _send(
        self,
        jobs: dict[str, Job],
        pubs: dict[str, list[Any]],
        limits: list[int],
        tracker: Tracker,
    ) -> None:
        journal = tracker.journal
        with ExitStack() as stack:
            mode = self._mode or self._device
            if self._mode is None and len(jobs) > 1:
                # The jobs of a batch wait in the queue once, and only their device time is billed.
                mode = stack.enter_context(closing(runtime.Batch(self._device)))
            for (tag, job), limit in zip(jobs.items(), limits, strict=True):
                tags = [journal.run_tag, tag]
                options = sending.job_options(self._options, job, pubs[tag], tags, limit)
                post = partial(runtime.Sampler(mode, options).run, pubs[tag], shots=job.shots)
                sent = submit(post, tag, limit, tracker)
                announce(f"Sent job {sent.job_id()} to {self.name}.")

    def _fetch(self, awaited: dict[str, Job], tracker: Tracker, spending: Spending) -> list[str]:
        """Save each job's shots as they arrive, and return what went wrong with the others."""
        journal = tracker.journal
        kept, faults, pending = tracker.one_each(list(awaited)), [], 0
        for tag, job in awaited.items():
            remote = kept.get(tag) or tracker.latest(tag)
            if spending.detach and not remote.in_final_state():
                pending += 1
            elif wait(remote) != "DONE":
                cause = (remote.error_message() or f"Job {remote.job_id()} was cancelled.").strip()
                faults.append(without_token(self._device.service, cause))
            elif shots := sending.shots_of(remote.result(), job):
                save_shots(journal.shots_path(tag), shots)
            else:
                faults.append(
                    f"Job {remote.job_id()} did not return the shots it was asked for. A resume "
                    "reads it again, and does not send it again."
                )
        tracker.refresh()
        if spending.max_seconds and not spending.detach:
            # Nothing looks at a finished run's jobs again, and a sweep counts them against its cap.
            tracker.wait_for_charges()
        if pending and not faults:
            raise RunPaused(
                f"{pending} job(s) are waiting at {self.name}. Continue with: {journal.resume}"
            )
        return faults
