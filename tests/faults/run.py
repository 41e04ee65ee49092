"""A whole run: on each database at once, a storm and a takeover from each language."""

from .checks import TAKEOVER
from .process import LANGUAGES
from .storm import storm
from .takeover import LIMIT, takeover
from .waiting import together

QUICK = 0.03


async def run(names, folder, seed, size):
    """Gives a report for each database."""
    reports = await together(*(_on_database(name, folder, seed, size) for name in names))
    return dict(zip(names, reports, strict=True))


async def _on_database(name, folder, seed, size):
    report, *takeovers = await together(
        storm(name, folder / name, seed, size),
        *(takeover(name, folder / f"{name}-takeover-{language}", language) for language in LANGUAGES),
    )
    for language, seconds in zip(LANGUAGES, takeovers, strict=True):
        report.figures[f"seconds to take over from {language.title()}"] = round(seconds, 1)
        if seconds > LIMIT:
            report.broken.setdefault(TAKEOVER, []).append(f"{seconds:.1f} s from a {language} worker")
    return report
