from pathlib import Path

import numpy as np
import pytest
from support.experiments import batch, ghz, number

from qpn.backends.base import Spending
from qpn.backends.profiles import read_profile
from qpn.backends.registry import open_backend
from qpn.errors import InputError, RunPaused

SHIPPED = sorted((Path(__file__).parents[2] / "backends").glob("*.toml"))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_profiles_run_and_reopen(path):
    profile = read_profile(path)
    assert read_profile(profile.table()) == profile
    assert profile.spends_device_time == (path.name == "ibm.toml")
    if not profile.spends_device_time:
        backend, work = open_backend(str(path)), batch((ghz(3), 100))
        assert (backend.run(work)[0] == open_backend(backend.description()).run(work)[0]).all()


@pytest.mark.parametrize(
    ("typed", "name"),
    [(" Aer", "aer"), ("fake-manila", "fake_manila"), ("FakeManilaV2", "fake_manila")],
)
def test_names_as_people_type_them(typed, name):
    assert open_backend(typed).name == name


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("emulater", "Did you mean 'emulator'"),
        ("", "unknown backend"),
        ("fake_bostn", "Did you mean 'fake_boston'"),
        ("ibm_typo.toml", "No such file"),
        ({"options": {}}, "backend: needs a name"),
        ({"backend": "ibm", "token": "secret"}, "QISKIT_IBM_TOKEN"),
        ({"backend": "ibm", "max_second": 3}, "Did you mean 'max_seconds'"),
        ({"backend": "ibm", "max_seconds": -1}, "max_seconds"),
        ({"backend": "aer", "noise": {"readout": 2}}, "noise.readout"),
        ({"backend": "emulator", "noise": {"two_qubit": 0.1}}, "noise.two_qubit"),
        ({"backend": "aer", "options": {"methd": "x"}}, "Did you mean 'method'"),
        ({"backend": "aer", "options": {"method": "x"}}, "options.method"),
        ({"backend": "aer", "options": {"method": "unitary"}}, "options.method"),
        ({"backend": "aer", "options": {"precision": 2}}, "type str"),
        ({"backend": "aer", "options": {"seed_simulator": 2}}, "--seed"),
        ({"object": "Mine"}, r"qpn.resume\(folder, backend="),
    ],
)
def test_bad_profiles_name_the_cause(source, message):
    with pytest.raises(InputError, match=message) as caught:
        open_backend(source if "ibm" not in str(source) else read_profile(source))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("chance", [0.1, 0.5])
def test_readout_noise_flips_bits_independently(chance):
    backend = open_backend({"backend": "aer", "noise": {"readout": chance}})
    [bits] = backend.run(batch((number(0b01, 2), 20_000)))
    assert bits.mean(axis=0) == pytest.approx([1 - chance, chance], abs=0.012)
    assert abs(np.corrcoef(bits.T)[0, 1]) < 0.03


def test_gate_noise_has_the_stated_average_error():
    backend = open_backend({"backend": "aer", "noise": {"two_qubit": 0.15}})
    [bits] = backend.run(batch((ghz(2), 10_000)))
    # The pair is replaced by noise with the chance 0.15 * 4/3, and then differs half the time.
    assert (bits[:, 0] != bits[:, 1]).mean() == pytest.approx(0.1, abs=0.012)


@pytest.mark.parametrize("name", ["aer", "emulator", "fake_manila"])
def test_a_dry_run_on_a_simulator_says_that_nothing_is_spent(name):
    with pytest.raises(RunPaused, match=r"(?si)7 shot.*no device time would be spent"):
        open_backend(name, Spending(dry_run=True)).run(batch((ghz(2), 7)))
