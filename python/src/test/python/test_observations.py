from glasshive_worker.headers import observed
from glasshive_worker.observations import MOST_NAMES, Observations, Outbox
from glasshive_worker.protobuf import Message


def counts(heartbeat):
    """The buckets that are not empty, by the metric's name."""
    return {each.text(3): {i: n for i, n in enumerate(each.numbers(5)) if n} for each in heartbeat.messages(9)}


def test_values_travel_once_even_if_their_model_has_been_unloaded(fresh, model_py):
    predict = "for x in inputs['x']: self.context.observe('score', x)\nreturn {}"
    model = fresh.load(model_py(predict, init="self.context = context"))
    fresh.run(model, {"x": [-1, 0.005, 0.0051, 10, 11]})
    fresh.unload(model)

    assert counts(fresh.heartbeat()) == {"score": {0: 2, 1: 1, 13: 1, 14: 1}}
    assert counts(fresh.heartbeat()) == {}


def test_misuse_is_logged_once_and_never_raised(capfd):
    outbox = Outbox()
    own = Observations("m", "1", "m version 1", outbox)
    for value in (float("nan"), float("inf"), "1", None, [1, 2], 10**400):
        own.observe("n0", value)
    for name in ("two words", "1st", "", "x" * 101, None, []):
        own.observe(name, 1)
    for i in range(MOST_NAMES + 2):
        own.observe(f"n{i}", 1)

    assert counts(Message(outbox.take())) == {f"n{i}": {9: 1} for i in range(MOST_NAMES)}
    logged = capfd.readouterr().err.splitlines()
    assert [line.split(" of m version 1: ")[0] for line in logged] == [
        f"dropped the metric '{name}'" for name in ("n0", "two words", f"n{MOST_NAMES}")
    ]


def test_the_first_description_is_sent_with_the_sum():
    outbox = Outbox()
    own = Observations("m", "1", "m", outbox)
    own.register("rows", "Rows of\na request.")
    own.register("rows", "Another.")
    own.observe("rows", 20)
    own.observe("rows", 22)

    assert outbox.take() == observed("m", "1", "rows", "Rows of a request.", [0] * 14 + [2], 42)


def test_what_does_not_fit_a_heartbeat_waits_for_the_next():
    outbox = Outbox()
    models = [f"{i:0200}" for i in range(2000)]
    for model in models:
        Observations(model, "1", model, outbox).observe("score", 1)

    first, second = ([each.text(1) for each in Message(outbox.take()).messages(9)] for _ in range(2))
    assert first and second and first + second == models


def test_a_registered_histogram_takes_values_on_a_thread_of_the_models_own(fresh, tmp_path):
    (tmp_path / "models.py").write_text("""\
import threading, mlserver
class Own(mlserver.MLModel):
    async def load(self):
        thread = threading.Thread(target=mlserver.register("lag", "").labels("m", "1").observe, args=[11])
        thread.start()
        thread.join()
""")
    (tmp_path / "model-settings.json").write_text('{"implementation": "models.Own"}')
    fresh.load(tmp_path / "model-settings.json")

    assert counts(fresh.heartbeat()) == {"lag": {14: 1}}
