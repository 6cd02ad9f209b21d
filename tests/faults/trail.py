def audit_trail(box):
    """Every record of the running daemon."""
    records, more = [], True
    while more:
        page = box.call("log.read", after=records[-1]["sequence"] if records else 0)
        records, more = records + page["records"], page["more"]
    return records


def problems(box, word):
    return [problem for problem in box.status()["problems"] if word in problem.lower()]
