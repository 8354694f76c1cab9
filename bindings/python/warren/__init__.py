"""A message broker over shared memory, for the processes of one Linux host.

    with warren.connect() as mq:
        jobs = mq.queue("jobs", durable=True)
        jobs.publish(b"resize 7")
        with jobs.consumer().receive() as delivery:
            print(delivery.text())

Options are keywords, with the names that they have in C++, and times are in seconds.
"""

from ._native import (Broker, Caller, Client, Consumer, Delivery, Exchange, Fanout, Loan, Publisher,
                      Queue, Subscription, connect, default_dir, version)
from .choices import (Ack, BindingKind, Dispatch, ExchangeType, Match, Overflow, Standing, Wait)
from .errors import (Conflict, Corrupt, Denied, Errc, Error, Full, HandlerFailed, InvalidArgument,
                     InvalidState, LimitReached, NoBroker, NotFound, Remote, StorageFailure,
                     SystemFailure, Timeout, TooLarge, Unroutable, VersionMismatch)
from .records import (Binding, BrokerStatus, DeadLetter, ExchangeInfo, Message, QueueInfo,
                      QueueStats)

#: A timeout that never passes.
forever = float("inf")

__version__ = version()
__all__ = [
    "Ack", "Binding", "BindingKind", "Broker", "BrokerStatus", "Caller", "Client", "Conflict",
    "Consumer", "Corrupt", "DeadLetter", "Delivery", "Denied", "Dispatch", "Errc", "Error",
    "Exchange", "ExchangeInfo", "ExchangeType", "Fanout", "Full", "HandlerFailed",
    "InvalidArgument", "InvalidState", "LimitReached", "Loan", "Match", "Message", "NoBroker",
    "NotFound", "Overflow", "Publisher", "Queue", "QueueInfo", "QueueStats", "Remote", "Standing",
    "StorageFailure", "Subscription", "SystemFailure", "Timeout", "TooLarge", "Unroutable",
    "VersionMismatch", "Wait", "connect", "default_dir", "forever", "version",
]
