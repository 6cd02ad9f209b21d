from tests.site import histories


def test_only_a_change_that_has_seen_a_revocation_undoes_it():
    histories.run(histories=15, steps=12, seed=13, shrink=False)
