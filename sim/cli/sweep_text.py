"""What `karpsim sweep` prints, as text or as JSON."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sim.cli import output
from sim.experiments.sweep import advice, wording
from sim.experiments.sweep.patch import Patch
from sim.experiments.sweep.recommendation import Recommendation
from sim.experiments.sweep.study import Study
from sim.model.plain import Json

if TYPE_CHECKING:
    from sim.experiments.sweep.candidates import SearchResult

_MOST_ASSUMPTIONS = 10


def document(recommendation: Recommendation, patch: Patch | None, found: "SearchResult | None") -> Json:
    text = " ".join(advice.sentences(recommendation, found))
    recommended = recommendation.to_dict() | {"patch": patch and patch.shareable_text, "text": text}
    whole = recommendation.as_listed.to_dict() | {"recommendation": recommended if text else None}
    return whole | ({"search": found.to_dict()} if found else {})


def lines(recommendation: Recommendation, patch: Patch | None, found: "SearchResult | None") -> list[output.Line]:
    return [*_study_lines(recommendation.as_listed), *_recommendation_lines(recommendation, patch, found)]


def _recommendation_lines(
    recommendation: Recommendation, patch: Patch | None, found: "SearchResult | None"
) -> list[output.Line]:
    said = [line for sentence in advice.sentences(recommendation, found) for line in output.paragraph(sentence)]
    if said and recommendation.settings and patch:
        said += output.paragraph("--patch FILE writes this change as manifests for `kubectl apply` and `karpsim run`.")
    elif said and recommendation.settings:
        said.append(f"  To run it: {advice.as_options(recommendation)}")
    return output.section("Recommendation", said)


def _study_lines(study: Study) -> Iterator[output.Line]:
    yield output.Styled(wording.headline(study))
    yield from output.incomplete(study.gathered("incomplete"))
    yield from ("", *output.table(*wording.overview(study)), "")
    yield from (line for note in wording.notes(study) for line in output.paragraph(note, ""))
    for row in study.ran[1:]:
        title = f"{wording.called(study, row)}, against #{study.baseline.number}"
        yield from output.section(title, output.bullets(wording.differences(study, row)))
    assumptions = study.gathered("assumptions")
    yield from output.section("Assumptions", output.bullets(assumptions[:_MOST_ASSUMPTIONS]))
    yield from output.left_out(len(assumptions), _MOST_ASSUMPTIONS)
    yield from output.section("Not modelled", output.bullets(study.gathered("unmodelled")))
