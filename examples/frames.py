"""Shows what example-frames sends. Each array is a view of the memory that it drew in."""

import numpy
import warren

with warren.connect() as mq:
    for delivery in mq.fanout("frames").subscribe().consumer():
        with delivery:
            shape = delivery.header("height"), delivery.header("width"), 3
            frame = numpy.frombuffer(delivery.bytes(), numpy.uint8).reshape(shape)
            print(frame.shape, "top", frame[0].max(), "bottom", frame[-1].max(), flush=True)
