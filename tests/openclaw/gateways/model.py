"""A language model on loopback, in the OpenAI wire format. Words in the prompt steer it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "Three tickets answered, one escalated."
LONG_REPLY = " ".join(f"Ticket {number} is answered." for number in range(500))
AT_LENGTH = "[at length]"
HOLD = "[hold]"
FAIL = "[fail]"


class Model:
    """It refuses a prompt with FAIL, and keeps one with HOLD waiting until `release`."""

    def __init__(self):
        self.prompts = []
        self._gate = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, prompt):
        """The reply, or None for a refusal."""
        gate = self._gate
        self.prompts.append(prompt)
        if HOLD in prompt:
            gate.wait()
        if FAIL in prompt:
            return None
        return LONG_REPLY if AT_LENGTH in prompt else REPLY

    def release(self):
        """Answer the prompts that are held now."""
        gate, self._gate = self._gate, threading.Event()
        gate.set()

    def asked(self, words):
        return [prompt for prompt in self.prompts if words in prompt]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, "application/json", "{}")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = [message["content"] for message in request["messages"] if message["role"] == "user"]
        reply = self.server.model.answer(json.dumps(said, ensure_ascii=False))
        if reply is None:
            error = {"message": "The model refuses", "type": "invalid_request_error"}
            self._send(400, "application/json", json.dumps({"error": error}))
            return
        choices = [
            {"index": 0, "delta": {"role": "assistant", "content": reply}},
            {"index": 0, "delta": {}, "finish_reason": "stop"},
        ]
        events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
        self._send(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def _send(self, status, content_type, body):
        try:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())
        except ConnectionError:
            pass  # The turn was aborted while it was held.

    def log_message(self, *_):
        pass
