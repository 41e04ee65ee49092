"""The Node package's values at run time, its exported declarations, and the types that those lead to."""

import functools
import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
VALUES = """
const own = (object) => Object.getOwnPropertyNames(object ?? {}).sort();
const usual = ["arguments", "caller", "constructor", "length", "name", "prototype"];
for (const [name, value] of Object.entries(require(process.argv[1])).sort(([a], [b]) => (a < b ? -1 : 1))) {
  const members = [...own(value), ...own(value.prototype)].filter((member) => !usual.includes(member));
  console.log(`//   ${name}${members.length ? `: ${members.join(", ")}` : ""}`);
}
"""


def describe():
    parts, seen, waiting = [], set(), []

    def add(found):
        if found and found not in seen:
            seen.add(found)
            path, declaration = found
            waiting.extend(_resolve(path, name) for name in re.findall(r"\b[A-Z]\w*", declaration))
            yield re.sub(r"^(export )?(declare )?", "", declaration)

    for key, target in json.loads((ROOT / "package.json").read_bytes())["exports"].items():
        if target.endswith(".js"):
            entry, path = f"hookonce{key[1:]}", (ROOT / target).with_suffix(".d.ts")
            values = subprocess.check_output(["node", "--eval", VALUES, entry], cwd=ROOT, text=True)
            parts.append(f"// {entry}, whose values at run time are:\n{values.rstrip()}")
            for name in sorted(_exported(path)):
                assert _resolve(path, name), name
                parts += add(_resolve(path, name))
    reached = []
    while waiting:
        reached += add(waiting.pop())
    return (
        "\n\n".join([*parts, "// Not exported, but part of the signatures above", *sorted(set(reached))])
        + "\n"
    )


@functools.cache
def _statements(path):
    """tsc starts each in the first column, and indents the rest of it."""
    text = re.sub(
        r"^ */\*\*.*?\*/\n|^ *#private;\n", "", path.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL
    )
    return re.split(r"\n(?=[a-z])", text.strip())


def _declared(statement):
    found = re.match(
        r"(?:export |declare |abstract )*(?:class|interface|type|function|const|let) (\w+)", statement
    )
    return found and found[1]


def _listed(statement):
    """The names that it imports or exports from another of the package's files, and that file."""
    found = re.match(r'(?:import|export) (?:type )?\{(.*)\} from "(\..*)"', statement)
    return (re.findall(r"(\w+)\s*(?:,|$)", found[1]), found[2]) if found else ([], None)


def _exported(path):
    for statement in _statements(path):
        if statement.startswith("export"):
            yield from filter(None, [_declared(statement), *_listed(statement)[0]])


def _resolve(path, name):
    """The file and the statement that declare `name`, if the package does."""
    for statement in _statements(path):
        if _declared(statement) == name:
            return path, statement
        names, other = _listed(statement)
        if name in names:
            base = (path.parent / other).resolve()
            return _resolve(base / "index.d.ts" if base.is_dir() else base.with_suffix(".d.ts"), name)
    return None
