"""Fails if the modules of a crate import each other in a cycle. Run it from the repository's root."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

ROOT_FILE_STEMS = {"lib", "main", "mod"}
USE_PATTERN = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
PATH_PATTERN = re.compile(r"\b\w+(?:::\w+)+")


def read_code(path: Path) -> str:
    """Returns the file without comments and without its unit tests."""
    code = re.sub(r"//.*", "", path.read_text(encoding="utf-8"))
    return re.split(r"#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{", code)[0]


def expand_use_tree(tree: str) -> Iterator[str]:
    """Yields `a::b` and `a::c` for `a::{b, c}`."""
    innermost_group = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if innermost_group is None:
        yield from (path.split()[0] for path in tree.split(",") if path.strip())
        return
    prefix, items = innermost_group.groups()
    paths = ",".join(prefix + item.strip() for item in items.split(",") if item.strip())
    yield from expand_use_tree(tree.replace(innermost_group[0], paths))


def resolve_path(path: str, importer: Module) -> Module:
    segments = list(importer)
    for segment in path.split("::"):
        if segment == "crate":
            segments = []
        elif segment == "super":
            segments = segments[:-1]
        elif segment != "self":
            segments.append(segment)
    return tuple(segments)


def build_import_graph(source_directory: Path) -> dict[Module, set[Module]]:
    """Maps each module to those that define what it uses. A re-export is followed, and is not itself a use."""
    code_by_module: dict[Module, str] = {}
    for file in source_directory.rglob("*.rs"):
        parts = file.relative_to(source_directory).with_suffix("").parts
        code_by_module[tuple(part for part in parts if part not in ROOT_FILE_STEMS)] = read_code(file)

    def is_local(path: str, module: Module) -> bool:
        first_segment = path.split("::")[0]
        return first_segment in {"crate", "super", "self"} or (*module, first_segment) in code_by_module

    aliases: dict[Module, Module] = {}
    used_paths: dict[Module, list[str]] = {}
    for module, code in code_by_module.items():
        used_paths[module] = PATH_PATTERN.findall(USE_PATTERN.sub("", code))
        for visibility, tree in USE_PATTERN.findall(code):
            for path in (path for path in expand_use_tree(tree) if is_local(path, module)):
                aliases[*module, path.split("::")[-1]] = resolve_path(path, module)
                used_paths[module] += [] if visibility else [path]

    def find_defining_module(item: Module) -> Module:
        while item not in code_by_module:
            item = aliases.get(item, item[:-1])
        return item

    return {
        module: {find_defining_module(resolve_path(path, module)) for path in paths if is_local(path, module)}
        - {module}
        for module, paths in used_paths.items()
    }


def main() -> int:
    cycle_count = 0
    for manifest in sorted([*Path().glob("*/Cargo.toml"), *Path().glob("*/*/Cargo.toml")]):
        try:
            TopologicalSorter(build_import_graph(manifest.parent / "src")).prepare()
        except CycleError as error:
            names = ["::".join(module) or "crate" for module in reversed(error.args[1])]
            print(f"{manifest.parent}: import cycle: {' -> '.join(names)}")
            cycle_count += 1
    return 1 if cycle_count else 0


if __name__ == "__main__":
    sys.exit(main())
