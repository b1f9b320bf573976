"""karpsim against the recorded answers of Karpenter's AWS provider."""

from pathlib import Path

import pytest

from tests.support.provider_cases import Inputs, compare, read_lines

RECORDINGS = Path(__file__).parent / "aws"
EC2_RESPONSES = Path(__file__).parents[3] / "shared/oracle/aws/inputs.jsonl.gz"
CASES = [
    case
    for suite in ("types", "launch", "errors", "drift", "overlay")
    for case in read_lines(RECORDINGS / f"{suite}.jsonl.gz")
    if "unreleased" not in case["features"]
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    optional = [EC2_RESPONSES] if EC2_RESPONSES.exists() else []
    return Inputs(tmp_path_factory.mktemp("aws"), RECORDINGS / "spot-prices.jsonl.gz", *optional)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_karpsim_answers_as_the_provider_does(case, inputs):
    if ("imported" in case or case.get("spotPrices", "").startswith("region-")) and not EC2_RESPONSES.exists():
        pytest.skip("it needs EC2's responses, which are third-party data and are not shipped")
    assert list(compare(case, inputs)) == []
