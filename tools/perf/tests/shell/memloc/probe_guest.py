# SPDX-License-Identifier: GPL-2.0
"""perf mem probe, on the patched kernel."""

import harness
from probe import SERIES_FEATURES, probe


class Probe(harness.TestCase):
    def test_the_trials_find_the_features_of_the_series(self):
        answers = probe()
        for name in SERIES_FEATURES.values():
            self.assertTrue(answers[name]["available"], answers[name])


if __name__ == "__main__":
    harness.main()
