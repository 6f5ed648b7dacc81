"""The fuzzer of benchmarks/, at small size."""

from benchmarks import fuzz
from spmdp_gym.data.text import TextStream


def test_mutated_files_are_read_or_refused():
    counts, faults = fuzz.fuzz_readers(600, seed=1)
    assert faults == []
    assert min(counts["read"], counts["refused"]) > 100


def test_a_crash_and_a_hang_are_faults(monkeypatch):
    def spin():
        while True:
            pass

    monkeypatch.setattr(fuzz, "HANG_SECONDS", 0.05)
    assert fuzz.outcome(TextStream.of, None, "f").startswith("TypeError at text.py")
    if hasattr(fuzz.signal, "setitimer"):
        assert fuzz.outcome(spin).startswith("Hang")
