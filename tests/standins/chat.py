"""An OpenAI-compatible chat endpoint that answers from a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Chat(ThreadingHTTPServer):
    """`script` holds the next answers: a status code, or a text with its finish reason."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}/v1", "test-key"
        self.script, self.charged, self.lock = [], [], threading.Lock()
        self.together = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        chat = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions" or not {"model", "messages"} <= body.keys():
            return self.answer(404, {"error": {"message": "Not found"}})
        if self.headers["Authorization"] != f"Bearer {chat.key}":
            return self.answer(401, {"error": {"message": f"Bad key {self.headers['Authorization']}"}})
        if chat.together:
            chat.together.wait(10)
        with chat.lock:
            step = chat.script.pop(0) if chat.script else (f"Friend: Reply {len(chat.charged)}", "stop")
            if not isinstance(step, int):
                chat.charged.append(body)
        if isinstance(step, int):
            return self.answer(step, {"error": {"message": "Scripted"}})
        choice = {"index": 0, "message": {"role": "assistant", "content": step[0]}, "finish_reason": step[1]}
        return self.answer(200, {"object": "chat.completion", "model": body["model"], "choices": [choice]})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass
