"""The console's page times and memory, with few people and with many: python -m benchmarks.console"""

import argparse
import re
import statistics
import time
from functools import partial
from pathlib import Path

from benchmarks.staff import running_box, staff
from tests.support import eyes
from tests.support.console import PASSPHRASE, Client, running_console

REPEATS = 15


def processor_seconds(process):
    ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / 100


def megabytes(process, field):
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6
    )


def measure(people):
    def timed(what, request, repeats=REPEATS):
        """The processor's time is the console's and the daemon's together."""
        before, waits = sum(map(processor_seconds, (console, box.process))), []
        for _ in range(repeats):
            start = time.perf_counter()
            answer = request()
            waits.append(time.perf_counter() - start)
            assert answer.status in (200, 303), answer.text
        used = (sum(map(processor_seconds, (console, box.process))) - before) / repeats
        wait, size = statistics.median(waits), len(answer.text) / 1000
        print(f"  {what:34} {wait * 1000:6.0f} ms {used * 1000:6.0f} ms of CPU {size:7.0f} kB", flush=True)
        return answer.text

    print(f"{people:,} people")
    with running_box() as box, running_console(box) as console:
        box.call("operators.add", name="admin", role="admin", passphrase=PASSPHRASE)
        client = Client(console.url)
        timed("sign in", partial(client.post, "/sign-in", name="admin", passphrase=PASSPHRASE))
        rows = {"staff.csv": "".join(",".join(row) + "\n" for row in staff(people)).encode()}
        preview = timed("import: preview", partial(client.upload, "/import", "list", rows), 1)
        revision = re.search(r'name="revision" value="(\d+)"', preview)[1]
        timed("import", partial(client.upload, "/import", "list", rows, revision=revision), 1)
        pictures = {f"{n}.jpg": eyes.jpeg(eyes.capture(0)) for n in range(2)}
        enrol = partial(client.upload, "/enrol", "pictures", pictures, name="Ada", consent="on")
        assert '"done"' in timed("enrol from two pictures", enrol, 1)
        person = f"/people/{box.call('users.find', name='7')['id']}"
        for path in (
            *(
                "/",
                "/people",
                "/people?search=person+39",
                "/people?group=Office",
                "/people?state=not_enrolled",
            ),
            *(
                person,
                f"{person}/edit",
                "/enrol",
                "/groups",
                "/history",
                "/history?outcome=denied",
                "/camera",
            ),
        ):
            timed(path.replace(person, "/people/ID"), partial(client.get, path))
        timed("/history.csv", partial(client.get, "/history.csv"), 1)
        print(f"  memory: {megabytes(console, 'VmRSS'):.0f} MB, at most {megabytes(console, 'VmHWM'):.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="*", default=[40, 10_000])
    for people in parser.parse_args().people:
        measure(people)


if __name__ == "__main__":
    main()
