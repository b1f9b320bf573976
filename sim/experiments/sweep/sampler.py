"""Proposes the next settings for a search to try."""

from collections.abc import Mapping, Sequence

import optuna

from sim.experiments.sweep.candidates import Changes
from sim.experiments.sweep.knobs import Knob

AS_IT_IS = "(as it is)"


class Sampler:
    """Optuna's tree-structured Parzen estimator, which favours the choices that the better trials made."""

    def __init__(self, knobs: Sequence[Knob], seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._knobs = knobs
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=4, multivariate=False, constant_liar=False, seed=seed % 2**32
        )
        self._study = optuna.create_study(sampler=sampler)

    def ask(self, fixed: Mapping[Knob, str]) -> tuple[Changes, optuna.Trial]:
        self._study.enqueue_trial({knob.name: choice for knob, choice in fixed.items()})
        trial = self._study.ask()
        chosen = [(knob, trial.suggest_categorical(knob.name, [AS_IT_IS, *knob.choices])) for knob in self._knobs]
        return frozenset((knob, choice) for knob, choice in chosen if choice != AS_IT_IS), trial

    def tell(self, trial: optuna.Trial, score: float) -> None:
        self._study.tell(trial, score)
