"""A client of the dashboard."""

import json
import re
import urllib.error
import urllib.request
from typing import NamedTuple

from harness import PATIENCE, wait_for

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Answer(NamedTuple):
    status: int
    headers: dict
    text: str


class Dashboard:
    def __init__(self, log):
        found = re.findall(r"the dashboard is at (http://(127\.0\.0\.1):(\d+)/)", log)
        self.url, self.host, self.port = found[-1]

    def get(self, path, method="GET", body=None, **headers):
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        try:
            answer = OPENER.open(request, timeout=PATIENCE)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return Answer(answer.status, answer.headers, answer.read().decode())

    def json(self, path):
        answer = self.get(f"api/{path}")
        assert answer.status == 200, answer.text
        return json.loads(answer.text)

    def wait(self, path, condition):
        """Gives the first document that meets the condition."""
        return wait_for(lambda: condition(got := self.json(path)) and got, f"a change of {path}")


def serve(project, *args):
    """Starts the topology, with a dashboard on a free port of loopback."""
    project.start("--http", "0", *args)
    return Dashboard(project.log())
