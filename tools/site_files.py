"""A MkDocs hook that lays the site out like the checkout, so that one link works in both."""

import html
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
_AS_THEY_ARE = ("*.md", "docs/*.md", "figures/*.md", "figures/*.png", "figures/*.json")
_SOURCES = ("benchmarks/*.py", "drip_tf/**/*.py", "examples/*.py", "reproduce/**/*.py", "LICENSE")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    copied = [
        File(name, str(ROOT), config.site_dir, config.use_directory_urls)
        for name in _names(_AS_THEY_ARE)
    ]
    listings = [_listing(name, config) for name in _names(_SOURCES)]
    return Files([*of_theme, *copied, *listings])


def _names(patterns: tuple[str, ...]) -> list[str]:
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    return sorted(path.relative_to(ROOT).as_posix() for path in paths)


def _listing(name: str, config: MkDocsConfig) -> File:
    """A source file as a page, since a browser would download the file itself."""
    source = html.escape((ROOT / name).read_text("utf-8"))
    page = f'<!doctype html><meta charset="utf-8"><title>{name}</title><pre>{source}</pre>'
    listing = File.generated(config, name, content=page)
    listing.dest_uri = f"{name}.html"
    return listing
