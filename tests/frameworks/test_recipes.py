import pytest
from manual import run_page
from programs import ROOT
from versions import nnx_or_none


@pytest.mark.skipif(not nnx_or_none(), reason="it needs Flax NNX")
def test_the_recipes_run():
    failed, attempted = run_page(ROOT / "docs/recipes.md")
    assert attempted and not failed
