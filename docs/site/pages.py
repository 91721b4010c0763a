"""MkDocs hooks, for the pages of the site that are not files in docs/, and for its menu."""

import os
import pathlib
import re

import griffe
from mkdocs.structure.files import File

ROOT = pathlib.Path(__file__).parents[2]
DOCS = ROOT / "docs"
# The names in `nest` get a page for each topic, by the private package that defines them.
TOPICS = {
    "Traversal": ("_traversal", "_base"),
    "Batching": ("_batching", "_display"),
    "Shapes and dtypes": ("_shapes", "_dtypes"),
    "Tensors": ("_tensors",),
    "Structures": ("_structures",),
}
MODULES = ["nest.dtypes", "nest.tensor_shape", "nest.testing", "nest.testing.strategies"]
MODULES += ["nest.compat.dm_tree", "nest.compat.tf_nest", "nest.compat.tf_data"]
# Where each file from outside docs/ goes in the site.
OUTSIDE = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
EXAMPLES = {path: f"examples/{path.stem}.md" for path in sorted(ROOT.glob("examples/*.py"))}
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def on_config(config):
    readme = (ROOT / "README.md").read_text("utf-8")
    listed = dict(re.findall(r"^\| \[(.+?)\]\(docs/([\w-]+\.md)\)", readme, re.MULTILINE))
    others = sorted({path.name for path in DOCS.glob("*.md")} - {*listed.values()})
    config.nav = [
        {"Home": "index.md"},
        {"Manual": [*({title: name} for title, name in listed.items()), *others]},
        {"Reference": [{title: reference_page(title)} for title in [*TOPICS, *MODULES]]},
        {"Examples": [{path.name: page} for path, page in EXAMPLES.items()]},
        {"Changelog": "changelog.md"},
    ]


def on_files(files, config):
    pages = {page: path.read_text("utf-8") for path, page in OUTSIDE.items()}
    pages |= {page: listing(path) for path, page in EXAMPLES.items()}
    pages |= {reference_page(title): text for title, text in reference()}
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))


def on_page_markdown(markdown, page, **_):
    """Make the links, which are written for the repository, lead to the site's pages."""
    folder = ROOT if page.file.src_uri in OUTSIDE.values() else DOCS

    def relink(match):
        target = (folder / match[0]).resolve()
        moved = (OUTSIDE | EXAMPLES).get(target)
        return moved or pathlib.Path(os.path.relpath(target, DOCS)).as_posix()

    return markdown if "/" in page.file.src_uri else LINK.sub(relink, markdown)


def listing(path):
    return f"# {path.name}\n\n````python\n{path.read_text('utf-8')}````\n"


def reference_page(title):
    return f"reference/{title.lower().replace(' ', '-')}.md"


def reference():
    """Yield the title and the text of each page of the reference."""
    package = griffe.load("nest", search_paths=[ROOT])
    topic_of = {layer: topic for topic, layers in TOPICS.items() for layer in layers}
    members = {topic: [] for topic in TOPICS}
    for name in package.exports:
        if name != "__version__":
            members[topic_of[package[name].canonical_path.split(".")[1]]].append(package[name])
    for topic in TOPICS:
        yield topic, f"# {topic}\n\n{entries(members[topic])}"
    for name in MODULES:
        module = package.modules_collection[name]
        own = [module[export] for export in module.exports]
        options = "{members: false, show_root_heading: false, show_root_toc_entry: false}"
        yield name, f"# {name}\n\n::: {name}\n    options: {options}\n\n{entries(own)}"


def entries(members):
    """List functions, then classes, then constants."""
    ordered = sorted(members, key=lambda member: (not member.is_function, not member.is_class))
    return "\n\n".join(f"::: {member.path}" for member in ordered)
