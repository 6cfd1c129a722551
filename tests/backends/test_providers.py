"""Stand-ins for other providers' backends, with the habits that real ones have."""

import json
from functools import partial

import pytest
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import CXGate, UGate
from qiskit.primitives import BackendSamplerV2
from qiskit.providers import BackendV2, JobStatus, Options
from qiskit.result import Result
from qiskit.transpiler import CouplingMap, Target
from qiskit_aer import AerSimulator
from support.experiments import batch, ghz, numbers

import qpn
from qpn.backends.base import Spending
from qpn.backends.registry import open_backend
from qpn.neurons.learners import joint

PROBLEM = qpn.Problem(
    target={"weights": [0.7, -0.4], "beta": [1]},
    inputs={"bits": 4, "step": 0.25},
    prior={"harmonics": 1},
)
RUN = {"confirm": bool, "seed": 1, "copies": 100}


class Job:
    def __init__(self, owner, content):
        self.owner, self.content, self.number = owner, content, len(owner.jobs)

    def job_id(self):
        return f"id-{self.number}"

    def status(self):
        return JobStatus.ERROR if self.owner.trouble == "fails" else JobStatus.QUEUED

    def in_final_state(self):
        return self.owner.trouble != "waits"

    def result(self):
        if self.owner.trouble in ("drops", "fails"):
            raise ConnectionError("no answer")
        return Result.from_dict(self.content)


class Provider(BackendV2):
    """Its gates are global, and it has a coupling map all the same."""

    max_circuits = 5
    _default_options = classmethod(lambda _: Options(shots=1))
    target = property(lambda self: self.gates)
    coupling_map = property(lambda self: self.couplers)

    def __init__(self, memory="hex", couplers=None, trouble=None):
        super().__init__(name="provider")
        self.memory, self.trouble, self.jobs, self.circuits = memory, trouble, [], []
        self.gates, self.couplers = Target(num_qubits=9), couplers or CouplingMap.from_full(9)
        for gate in UGate(*map(Parameter, "abc")), CXGate(), Measure():
            self.gates.add_instruction(gate)

    def run(self, circuits, shots, **_):
        assert len(circuits) <= self.max_circuits
        self.circuits += circuits
        seed = 10**6 * len(self.jobs)
        ran = AerSimulator().run(circuits, shots=shots, memory=True, seed_simulator=seed).result()
        content = ran.to_dict()
        for k, each in enumerate(content["results"]):
            if self.memory == "none":
                each["data"]["memory"] = None
            elif self.memory == "binary":
                each["data"]["memory"] = [row.replace(" ", "") for row in ran.get_memory(k)]
            elif self.memory == "garbled":
                each["data"] = {"counts": {"heads": shots}}
        self.jobs.append(Job(self, content))
        return self.jobs[-1]


class Retrieving(Provider):
    def retrieve_job(self, job_id):
        return self.jobs[int(job_id.removeprefix("id-"))]


@pytest.mark.parametrize("memory", ["hex", "none", "binary"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda it: it,
        lambda it: BackendSamplerV2(backend=it),
        lambda it: qpn.QiskitBackend(it, free=True),
    ],
)
def test_global_gates_and_any_kind_of_memory_end_verified(memory, wrap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("qpn.neurons.plots.save_figures", lambda *_: None)
    result = qpn.learn(PROBLEM, backend=wrap(Provider(memory)), **RUN)
    assert result.verified and result.quantum_weights == pytest.approx([0.7, -0.4], abs=0.06)


def test_global_gates_keep_to_a_sparse_coupling_map():
    provider = Provider(couplers=CouplingMap([[0, k] for k in range(1, 9)]))
    [bits] = open_backend(provider, Spending(confirm=bool)).run(batch((ghz(4), 40)))
    [sent] = provider.circuits
    pairs = [[sent.find_bit(q).index for q in s.qubits] for s in sent.data if s.name == "cx"]
    assert set(numbers(bits)) == {0, 15} and all(first == 0 for first, _ in pairs)
    with pytest.raises(qpn.TooLargeError, match="has 9"):
        open_backend(provider, Spending(confirm=bool)).run(batch((ghz(10), 1)))


@pytest.mark.parametrize("free", [False, True])
def test_a_result_that_cannot_be_decoded_is_on_disk(free, tmp_path):
    backend = qpn.QiskitBackend(Provider("garbled"), free=free)
    with pytest.raises(qpn.BackendError, match=r"kept in .*circuit0\.result\.json"):
        qpn.learn(PROBLEM, backend=backend, out=tmp_path, **RUN)
    raw = json.loads(min(tmp_path.glob("counts/*/*.result.json")).read_text())
    assert raw["results"][0]["data"]["counts"] == {"heads": 12}


@pytest.mark.parametrize("trouble", ["drops", "waits"])
def test_a_resume_collects_jobs_by_id_and_pays_for_none_again(trouble, tmp_path):
    provider = Retrieving(trouble=trouble)
    with pytest.raises((qpn.BackendError, qpn.RunPaused), match="id-0"):
        qpn.learn(PROBLEM, backend=provider, out=tmp_path, detach=True, **RUN)
    provider.trouble = None
    assert qpn.resume(tmp_path, backend=provider).verified and len(provider.circuits) == 8


def test_jobs_are_collected_and_used_when_the_plan_has_changed(tmp_path, monkeypatch):
    provider = Retrieving(trouble="waits")
    with pytest.raises(qpn.RunPaused):
        qpn.learn(PROBLEM, backend=provider, out=tmp_path, detach=True, **RUN)
    monkeypatch.setattr(joint, "dithered_readouts", partial(joint.dithered_readouts, dithers=3))
    provider.trouble = None
    result = qpn.resume(tmp_path, backend=provider)
    assert (result.verified, result.copies, len(provider.circuits)) == (True, 100, 8)


def test_counts_saved_by_hand_stand_in_for_a_job_that_cannot_be_retrieved(tmp_path):
    provider = Provider(trouble="drops")
    with pytest.raises(qpn.BackendError):
        qpn.learn(PROBLEM, backend=provider, out=tmp_path, **RUN)
    with pytest.raises(qpn.BackendError, match=r"no retrieve_job.*circuit0\.counts\.json"):
        qpn.resume(tmp_path, backend=provider, confirm=bool)
    for path in tmp_path.glob("counts/*/*.job.json"):
        record = json.loads(path.read_text())
        ran = Result.from_dict(provider.jobs[int(record["id"][3:])].content)
        for k, each in enumerate(record["circuits"]):
            path.with_name(f"{each['name']}.counts.json").write_text(json.dumps(ran.get_counts(k)))
    assert qpn.resume(tmp_path, backend=provider).verified and len(provider.circuits) == 8


def test_a_failed_job_is_sent_again_only_with_approval(tmp_path):
    provider = Retrieving(trouble="fails")
    with pytest.raises(qpn.BackendError, match="failed"):
        qpn.learn(PROBLEM, backend=provider, out=tmp_path, **RUN)
    provider.trouble = None
    with pytest.raises(qpn.InputError, match="no approval"):
        qpn.resume(tmp_path, backend=provider)
    assert qpn.resume(tmp_path, backend=provider, confirm=bool).verified
