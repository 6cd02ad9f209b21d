"""Whether an account is locked. A lock is a mark on the password, which a login by eye never meets."""

import subprocess

PASSWD = "/usr/bin/passwd"  # tells a user their own state, although only root may read the shadow file
USABLE = (b"P", b"NP")  # with a password, and with none needed


def may_be_locked(account: str) -> bool:
    answer = subprocess.run(
        [PASSWD, "--status", "--", account], stdin=subprocess.DEVNULL, capture_output=True, env={}
    )
    words = answer.stdout.split()
    return answer.returncode != 0 or len(words) < 2 or words[1] not in USABLE
