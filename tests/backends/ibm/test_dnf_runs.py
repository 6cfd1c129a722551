"""A formula learned through the mock of IBM's service."""

import pytest

import qpn


def test_a_detached_run_is_resumed_with_no_second_job(service):
    formula = qpn.Formula([(1, -2), (3,)], 4)
    options = {"backend": "ibm_guadalupe", "max_seconds": 60, "copies": 512, "seed": 0}
    service.polls = 2
    with pytest.raises(qpn.RunPaused):
        qpn.learn_dnf(formula, out="run", detach=True, **options)
    result = qpn.resume("run")
    assert result.verified and result.formula == "x3 | (x1 & ~x2)"
    assert result.sampled_variables == (1, 2, 3)
    assert len(service.jobs) == 1 and service.shots == result.copies == 128
