"""Zajil's histogram must show what the library's would."""

from random import Random

import prometheus_client
from prometheus_client import CollectorRegistry

from zajil.core.clock import SECOND
from zajil.infra.metrics import Histogram


def test_a_histogram_has_the_samples_of_the_librarys():
    chance, buckets = Random(1), (0.005, 0.25, 1, 60)
    durations = [0, 5_000, 5_001, SECOND, *(chance.randrange(10 ** chance.randrange(1, 9)) for _ in range(200))]
    ours = Histogram("took_seconds", "How long.", buckets=buckets, registry=CollectorRegistry())
    theirs = prometheus_client.Histogram("took_seconds", "How long.", buckets=buckets, registry=CollectorRegistry())

    for some in (durations[:50], [], durations[50:]):
        ours.observe(some)
    for each in durations:
        theirs.observe(each / SECOND)

    def samples(histogram):
        [family] = histogram.collect()
        return {(it.name, it.labels.get("le")): round(it.value, 6) for it in family.samples if "created" not in it.name}

    assert samples(ours) == samples(theirs)
