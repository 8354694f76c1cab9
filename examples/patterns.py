"""The six patterns. The roles are those of the C++ examples, and work with them.

    python3 patterns.py receive         python3 patterns.py send hello
    python3 patterns.py work            python3 patterns.py add slow... quick
    python3 patterns.py subscribe       python3 patterns.py publish deployed
    python3 patterns.py watch error     python3 patterns.py log error "disk full"
    python3 patterns.py follow '*.org'  python3 patterns.py report example.org up
    python3 patterns.py serve           python3 patterns.py call Ada
"""

import sys
import time

import warren


def show(line: str) -> None:
    print(line, flush=True)


def work(job: warren.Delivery) -> None:
    show(("taking over " if job.redelivered() else "starting ") + job.text())
    time.sleep(job.text().count("."))


def greet(request: warren.Delivery) -> str:
    if not request.text():
        raise ValueError("a name is needed")
    return "hello " + request.text()


def start(mq: warren.Client, role: str, words: list[str]) -> warren.Subscription | None:
    if role == "receive":
        return mq.queue("hello").consume(lambda d: show(d.text()))
    if role == "work":
        return mq.queue("jobs").consume(work)
    if role == "subscribe":
        return mq.fanout("news").subscribe().consume(lambda d: show(d.text()))
    if role == "watch":
        return mq.direct("logs").subscribe(words).consume(lambda d: show(f"[{d.key()}] {d.text()}"))
    if role == "follow":
        sites = mq.topic("sites").subscribe(words)
        return sites.consume(lambda d: show(f"{d.key()} is {d.text()}"))
    if role == "serve":
        return mq.queue("greet").serve(greet)

    if role == "send" and len(words) == 1:
        mq.queue("hello").publish(words[0])
    elif role == "add":
        mq.queue("jobs").publisher().publish_batch(words)
    elif role == "publish" and len(words) == 1:
        show(f"subscribers reached: {mq.fanout('news').publish(words[0])}")
    elif role == "log" and len(words) == 2:
        mq.direct("logs").publish(words[0], words[1])
    elif role == "report" and len(words) == 2:
        mq.topic("sites").publish(words[0], words[1])
    elif role == "call" and len(words) == 1:
        show(mq.queue("greet").call(words[0]).decode())
    else:
        sys.exit(__doc__)
    return None


if len(sys.argv) < 2:
    sys.exit(__doc__)
try:
    with warren.connect() as client:
        if start(client, sys.argv[1], sys.argv[2:]):
            client.run()
except warren.Error as error:
    sys.exit(str(error))
