"""An OpenAI-compatible chat endpoint that answers from a script."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Chat(ThreadingHTTPServer):
    """`script` holds the next answers: a status, perhaps with an error's code, or a text with its finish
    reason.
    """

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}/v1", "test-key"
        self.script, self.charged, self.lock = [], [], threading.Lock()
        self.together = None
        self.unsupported, self.seconds = {}, 0  # Parameters that it refuses, each with its message.
        self.decide = lambda body: (f"Friend: Reply {len(self.charged)}", "stop")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        chat = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions" or not {"model", "messages"} <= body.keys():
            return self.answer(404, {"error": {"message": "Not found"}})
        if self.headers["Authorization"] != f"Bearer {chat.key}":
            return self.answer(401, {"error": {"message": f"Bad key {self.headers['Authorization']}"}})
        for name in chat.unsupported.keys() & body.keys():
            error = {"message": chat.unsupported[name], "type": "invalid_request_error", "param": name}
            return self.answer(400, {"error": error | {"code": "unsupported_parameter"}})
        time.sleep(chat.seconds)
        if chat.together:
            chat.together.wait(10)
        with chat.lock:
            step = chat.script.pop(0) if chat.script else chat.decide(body)
            step = (step, "") if isinstance(step, int) else step
            if not isinstance(step[0], int):
                chat.charged.append(body)
        if isinstance(step[0], int):
            return self.answer(step[0], {"error": {"message": "Scripted", "code": step[1]}})
        choice = {"index": 0, "message": {"role": "assistant", "content": step[0]}, "finish_reason": step[1]}
        return self.answer(200, {"object": "chat.completion", "model": body["model"], "choices": [choice]})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
