"""Stands in for a model, so that the example needs no key and no download.

It answers with the team whose line in the prompt shares the most words with the ticket.
Usage: python stand_in.py [PORT]
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def route(prompt):
    instructions, _, ticket = prompt.strip().rpartition("\n")
    hints = dict(re.findall(r"^(\w+): (.*)", instructions, re.MULTILINE))
    return max(hints, key=lambda team: len(words(hints[team]) & words(ticket)), default="billing")


class ChatCompletions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][-1]["content"]
        message = {"role": "assistant", "content": route(prompt)}
        sent = len(prompt.split())
        completion = {
            "id": "stand-in",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": sent, "completion_tokens": 1, "total_tokens": sent + 1},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(completion).encode())


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8123
    server = ThreadingHTTPServer(("127.0.0.1", port), ChatCompletions)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
