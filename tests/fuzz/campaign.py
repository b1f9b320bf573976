"""Coverage-guided fuzzing with atheris, for `make fuzz`. Its corpus and its finds go to .fuzz/."""

import argparse
import multiprocessing
import sys
from pathlib import Path
from random import Random

import atheris

from tests.fuzz.damage import damaged

with atheris.instrument_imports(include=["sim"]):
    from tests.fuzz.targets import TARGETS

FOLDER = Path(".fuzz")


def mutate(data: bytes, most_bytes: int, seed: int) -> bytes:
    random = Random(seed)
    return damaged(data, random)[:most_bytes] if random.random() < 0.7 else atheris.Mutate(data, most_bytes)


def fuzz(name: str, seconds: int) -> None:
    """Never returns: libFuzzer ends the process."""
    target, corpus = TARGETS[name], FOLDER / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(target.samples):
        (corpus / f"sample-{number}").write_bytes(sample)
    flags = {"max_total_time": seconds, "timeout": 20, "max_len": 30_000, "artifact_prefix": f"{FOLDER}/{name}."}
    arguments = [name, str(corpus), "-verbosity=0", "-print_final_stats=1", *(f"-{k}={v}" for k, v in flags.items())]
    atheris.Setup(arguments, target.refusal, custom_mutator=mutate)
    atheris.Fuzz()


def survives(name: str, seconds: int) -> bool:
    print(f"fuzzing {name}", flush=True)
    process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, seconds))
    process.start()
    process.join()
    return process.exitcode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(TARGETS)}; the default is all")
    parser.add_argument("--seconds", type=int, required=True, help="for each target")
    given = parser.parse_args()
    if unknown := set(given.targets) - TARGETS.keys():
        parser.error(f"no such target: {', '.join(unknown)}")
    if failed := [name for name in given.targets or TARGETS if not survives(name, given.seconds)]:
        sys.exit(f"failed: {', '.join(failed)}. Move each input from {FOLDER}/ to tests/fuzz/crashes/, and mend it.")


if __name__ == "__main__":
    main()
