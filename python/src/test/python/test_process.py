import os
import signal

import numpy as np
import pytest

from client import Failure
from glasshive_worker import frames

# Opening a named pipe waits until the test opens its other end.
WAIT = "print('waiting'); open({!r}).read()"


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def answer(worker):
    frame = worker.work.read()
    return frame.call_id, frame.type, frame.code


def test_calls_that_wait_are_cancelled_recalled_or_timed_out_without_running(fresh, model_py, pipe):
    model = fresh.load(model_py(WAIT.format(str(pipe)) + "; return {}"))
    running = fresh.start_run(model, {})
    fresh.await_line("waiting")
    late = fresh.start_run(model, {}, timeout=1)
    cancelled, recalled = fresh.start_run(model, {}), fresh.start_run(model, {})
    fresh.work.send(frames.RECALL, frames.CANCELLED, running, [])
    fresh.work.send(frames.CANCEL, frames.TIMEOUT, cancelled, [])
    fresh.work.send(frames.RECALL, frames.CANCELLED, recalled, [])

    assert answer(fresh) == (cancelled, frames.ERROR, frames.TIMEOUT)
    assert answer(fresh) == (recalled, frames.ERROR, frames.CANCELLED)
    beat = fresh.heartbeat()
    assert (beat.numbers(1), beat.number(5)) == ([1000 + model], 1)
    pipe.write_text("")
    assert answer(fresh) == (running, frames.REPLY, 0)
    assert answer(fresh) == (late, frames.ERROR, frames.TIMEOUT)


def test_a_load_holds_up_no_run_and_is_undone_if_cancelled(fresh, model_py, pipe):
    echo = fresh.load(model_py())
    slow, call = fresh.start_load(model_py(init=WAIT.format(str(pipe))))
    fresh.await_line("waiting")
    fresh.work.send(frames.CANCEL, frames.CANCELLED, call, [])

    assert fresh.run(echo, {"x": [1]})["x"] == [1]
    assert fresh.heartbeat().number(2) > 0
    pipe.write_text("")
    assert answer(fresh) == (call, frames.ERROR, frames.CANCELLED)
    with pytest.raises(Failure, match="has been unloaded"):
        fresh.run(slow, {})


@pytest.mark.parametrize("killed_first", [False, True])
def test_no_process_outlives_the_input_though_a_run_holds_the_gil(fresh, model_py, killed_first):
    predict = "subprocess.Popen(['sleep', '600']); print('stuck'); ctypes.PyDLL(None).sleep(600)"
    fresh.start_run(fresh.load(model_py(predict, top="import subprocess")), {})
    fresh.await_line("stuck")
    if killed_first:
        fresh.process.kill()

    # This closes the input, and returns once the worker and its child have both let go of the output.
    assert fresh.process.communicate(timeout=60)[0] == ""


def test_prints_reach_the_log_and_neither_stdin_nor_sigint_disturbs_a_model(fresh, model_py):
    predict = "print('from Python'); ctypes.CDLL(None).puts(b'from C'); return {'read': len(sys.stdin.read())}"
    model = fresh.load(model_py(predict))
    fresh.process.send_signal(signal.SIGINT)

    assert fresh.run(model, {}) == {"read": 0}
    assert [fresh.process.stdout.readline() for _ in range(2)] == ["from Python\n", "from C\n"]


def test_an_exception_is_one_line_with_its_traceback_in_the_log(fresh, model_py):
    with pytest.raises(Failure, match=r"^RuntimeError: two lines$") as failure:
        fresh.run(fresh.load(model_py(r"raise RuntimeError('two\nlines')")), {})

    assert not failure.value.invalid
    assert "in predict" in fresh.await_line("/model.py")


def test_a_model_is_charged_its_own_memory_and_not_a_library_s(fresh, model_py):
    fresh.load(model_py(top="import sklearn.linear_model"))
    assert fresh.loaded.number(7) < 4 << 20

    large = fresh.load(model_py(top="import weights", weights="import numpy\nW = numpy.ones(64 << 20, 'u1')"))
    assert fresh.loaded.number(7) == pytest.approx(64 << 20, abs=4 << 20)
    before = fresh.heartbeat().number(2)
    fresh.unload(large)
    assert before - fresh.heartbeat().number(2) > 60 << 20


def grown(heartbeat):
    return {entry.number(1): entry.number(2) for entry in heartbeat.messages(10)}


def test_memory_that_no_run_explains_is_excess_from_its_second_reading(fresh, model_py):
    replica = fresh.load(model_py("import wave; np.kept = np.ones(200 << 20, 'u1'); return {}"))
    fresh.run(replica, {})

    assert fresh.heartbeat().number(8) == 0
    second = fresh.heartbeat()
    assert second.number(8) > 40 << 20
    assert not grown(second)


@pytest.mark.parametrize("kept", ["np.ones(1 << 19, 'u1')", "inputs", "[float(i) for i in range(16_000)]"])
def test_memory_that_runs_keep_is_charged_to_their_model_and_not_to_a_neighbour(fresh, model_py, kept):
    leaky = fresh.load(model_py(f"self.kept.append({kept}); return {{}}", init="self.kept = []"))
    neighbour = fresh.load(model_py("np.ones(8 << 20, 'u1'); return inputs"))
    for run in range(300):
        for replica in (leaky, neighbour):
            fresh.run(replica, {"x": np.ones(1 << 19, "u1")})
        if run % 10 == 0:
            fresh.heartbeat()

    heartbeat = fresh.heartbeat()
    assert grown(heartbeat)[leaky] > 90 << 20
    assert grown(heartbeat).get(neighbour, 0) < 8 << 20
    assert heartbeat.number(8) == 0
    fresh.unload(leaky)
    assert heartbeat.number(2) - fresh.heartbeat().number(2) > 90 << 20


def test_a_large_library_is_no_excess(fresh, model_py, tmp_path_factory):
    libraries = tmp_path_factory.mktemp("libraries")
    (libraries / "large.py").write_text("TABLE = b'x' * (300 << 20)")
    fresh.load(model_py(top=f"import sys; sys.path.append({str(libraries)!r}); import large"))

    assert [fresh.heartbeat().number(8) for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("misuse", ["sys.stdout.close()", "io.TextIOWrapper(sys.stdout.buffer)"])
def test_a_model_cannot_close_the_output_of_the_others(fresh, model_py, misuse):
    printer = fresh.load(model_py("print('still here')\nreturn {}"))
    fresh.load(model_py(init=misuse, top="import io"))

    fresh.run(printer, {})

    fresh.await_line("still here")
