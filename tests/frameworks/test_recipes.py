from manual import run_page
from programs import ROOT


def test_the_recipes_run():
    failed, attempted = run_page(ROOT / "docs/recipes.md")
    assert attempted and not failed
