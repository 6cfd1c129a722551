import os

from qpn.studies.executors import run_locally


def test_a_task_that_kills_its_process_loses_no_other(tmp_path):
    def work(number):
        marker = tmp_path / str(number)
        if number == 2 or (number == 4 and not marker.exists()):
            marker.touch()
            os._exit(9)
        return {"square": number**2}

    outcomes = dict(run_locally(work, range(7), 2))
    assert "died" in outcomes.pop(2)["error"]
    assert outcomes == {number: {"square": number**2} for number in (0, 1, 3, 4, 5, 6)}
