"""Prometheus text, read by Prometheus's own parser."""

import subprocess
import time
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

import hookonce
from deliveries import SECRET, accept


def samples(text):
    families = list(text_string_to_metric_families(text))
    assert all(family.type in ("gauge", "counter") and family.documentation for family in families)
    found = [
        ((each.name, *each.labels.values()), each.value) for family in families for each in family.samples
    ]
    assert len(dict(found)) == len(found)
    return dict(found)


def test_metrics_give_states_verdicts_and_ages(filled):
    found = samples(filled.metrics())
    assert found["hookonce_events", "alkax", "dead"] == 2
    assert found["hookonce_deliveries_total", "alkax", "accepted"] == 4
    assert found["hookonce_deliveries_total", "alkax", "unavailable"] == 0
    assert found["hookonce_rejections_total", "alkax", "bad_signature"] == 1
    assert found["hookonce_oldest_pending_age_seconds", "alkax"] == pytest.approx(2 * 86_400, abs=600)
    assert found["hookonce_last_delivery_timestamp_seconds", "alkax"] == pytest.approx(time.time(), abs=600)
    assert found["hookonce_paused", "alkax"] == 0


def test_a_sources_name_stays_one_label(inbox):
    name = 'a"} 1\nevil{b="\\'
    inbox.pause(name)
    assert samples(inbox.metrics())["hookonce_paused", name] == 1


def test_series_are_bounded_whatever_the_sources_tenants_and_types(inbox):
    for number in range(130):
        source = hookonce.Source("alkax", secret=SECRET, name=f"s{number:03}", environment=f"tenant-{number}")
        accept(inbox, source, "evt_1", type=f"type-{number}")
    text = inbox.metrics()
    assert "tenant-" not in text and "type-" not in text
    assert len({key[1] for key in samples(text)}) == 101
    assert samples(text)["hookonce_events", "(other)", "pending"] == 30


def test_node_gives_the_same_text(inbox, inbox_url, alkax):
    accept(inbox, alkax, "evt_1")
    inbox.on(alkax)(lambda event: None)
    inbox.drain()
    expected = inbox.metrics()
    script = "new (require('hookonce').Inbox)(process.argv[1]).metrics().then((t) => process.stdout.write(t))"
    printed = subprocess.check_output(["node", "-e", script, inbox_url], cwd=Path(__file__).parent, text=True)
    assert printed == expected
