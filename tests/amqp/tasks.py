"""A Celery application. The broker's URL comes from the environment."""

from celery import Celery

app = Celery("tasks", backend="rpc://")


@app.task
def add(left, right):
    return left + right


@app.task(bind=True, acks_late=True)
def succeed_on_retry(self):
    if self.request.retries == 0:
        raise self.retry(countdown=0)
    return self.request.retries
