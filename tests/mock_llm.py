"""An OpenAI-compatible server on loopback, whose replies a test scripts."""

import json
import math
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish="stop", refusal=None, rivals=None):
    tokens = [
        {"token": token, "logprob": math.log(share)} for token, share in (rivals or {}).items()
    ]
    logprobs = {"content": [tokens[0] | {"top_logprobs": tokens}]} if tokens else None
    message = {"role": "assistant", "content": text, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": logprobs}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 1}}


def failure(status, message="no", code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


def by_keyword(body):
    post = body["messages"][-1]["content"].partition("\n")[0]
    return completion("favor" if "love" in post else "against" if "hate" in post else "neutral")


class MockLlm(ThreadingHTTPServer):
    """It gives the replies in `script` first, and then those of `answer`."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.answer, self.bodies, self.headers = [], by_keyword, [], []
        self.settings = {"llm": "mock", "llm_url": f"http://127.0.0.1:{self.server_port}/v1"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(dict(self.headers))
        status, reply, *headers = (
            self.server.script.pop(0) if self.server.script else self.server.answer(body)
        )
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        # A client that has timed out is gone.
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **(headers or [{}])[0]}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass
