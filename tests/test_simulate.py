"""`hookonce simulate`. Each figure follows from the sender's contract; at 100/h, events are 36 s apart."""

import pytest

from rehearsal import report, run


def simulate(profile, outage, *options, code):
    return report("simulate", profile, "--outage", outage, *options, code=code)


def counts(result):
    return [result[name] for name in ("delivered", "delayed", "abandoned", "dropped")]


def test_alkax_only_delays_the_events_of_a_short_outage():
    result = simulate("alkax", "30m", "--rate", "100/h", code=0)
    assert counts(result) == [100, 50, 0, 0]
    assert (result["longest_delay"], result["disabled"], result["assumed"]) == (30 * 60, None, [])


def test_alkax_abandons_events_whose_last_attempt_falls_in_the_outage():
    # The last attempt comes after 254 minutes, so the events of the first 46 are lost.
    assert counts(simulate("alkax", "5h", code=1)) == [100, 423, 77, 0]


def test_survey_forms_disables_the_endpoint_at_the_twentieth_failed_attempt():
    # Attempts at 0, 30, 90 and 210 s after each event: the twentieth is at 246 s, after seven events.
    result = simulate("survey-forms", "30m", code=1)
    assert (result["disabled"], result["disabled_at"]) == ("too_many_failures", 246)
    assert result["reasons"] == {"too_many_failures": 1, "discarded": 6, "endpoint_disabled": 143}
    assert counts(result) == [0, 0, 1, 149]


@pytest.mark.parametrize(
    ("profile", "options", "longest"),
    [
        ("alkax", [], 254 * 60),
        ("alkax", ["--answer", "timeout"], 254 * 60 + 7 * 10),
        ("alkax", ["--answer", "409"], 0),
        ("alkax", ["--waits", "1m,2m"], 180),
        ("alkax-callback", ["--jitter", "0"], 127 * 60),
        ("algebraix", ["--answer", "409"], 196 * 60),
        ("survey-forms", [], 246),
        ("survey-forms", ["--rate", "1/h"], 450),
        ("survey-forms", ["--answer", "410"], 0),
    ],
)
def test_the_longest_safe_outage_loses_nothing_and_a_second_more_does(profile, options, longest):
    assert simulate(profile, f"{longest}s", *options, code=0)["longest_safe_outage"] == longest
    simulate(profile, f"{longest + 1}s", *options, code=1)


def test_the_longest_safe_outage_counts_on_neither_jitter_nor_slowing():
    assert simulate("alkax-callback", "1m", code=0)["longest_safe_outage"] == 127 * 60 * 0.8
    assert simulate("algebraix", "1m", "--rate", "1/s", code=0)["longest_safe_outage"] == 196 * 60


def test_the_hourly_cap_drops_events_with_no_outage():
    result = simulate("survey-forms", "0", "--rate", "700/h", code=1)
    assert (result["reasons"], result["longest_safe_outage"]) == ({"rate_limited": 100}, None)
    assert counts(simulate("survey-forms", "0", "--rate", "700/h", "--hourly-cap", 700, code=0))[0] == 700


def test_people_are_told_the_result_and_what_was_assumed():
    printed = run("simulate", "algebraix", "--outage", "30m", "--answer", "refused").stdout
    assert "The longest outage that loses nothing is 3h 16m." in printed
    assert "a retry after no connection (--unstated-is-final)" in printed


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--outage", "30"], "with its unit"),
        (["--outage", "1h", "--rate", "100"], "such as 100/h"),
        (["--outage", "1h", "--answer", "200"], "as a success"),
        (["--outage", "900w", "--rate", "1000/s"], "lower --rate"),
    ],
)
def test_a_mistake_gets_advice(options, advice):
    done = run("simulate", "alkax", *options)
    assert (done.returncode, advice in done.stderr) == (2, True), done.stderr
