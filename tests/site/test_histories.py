from tests.site import histories


def test_only_a_change_that_has_seen_a_revocation_undoes_it():
    histories.run(histories=20, steps=20, seed=13, shrink=False)
