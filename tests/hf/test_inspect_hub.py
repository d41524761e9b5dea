"""Names on the hub, against a stand-in for it on this machine."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

FILES = {
    "/us/encoder/config.json": {"model_type": "mpnet"},
    "/us/encoder/sentence_bert_config.json": {"max_seq_length": 384},
    "/us/mirrored/config.json": {"model_type": "bert"},
}
# One process asks for everything, since HF_ENDPOINT is read once, on import.
USER = """
import json, sys, time
from posenc import hf
answers = {}
for name in sys.argv[1:]:
    try:
        answers[name] = hf.inspect(name).to_dict()
    except OSError as error:
        answers[name] = f"{type(error).__name__}: {error}"
answers["imported"] = sorted({"transformers", "matplotlib"} & sys.modules.keys())
print(json.dumps(answers))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.replace("/resolve/main", "")
        self.server.asked.add(path.rpartition("/")[2])
        model = path.split("/")[2]
        if model == "unreachable":
            self.connection.shutdown(socket.SHUT_RDWR)
            return None
        body = json.dumps(FILES.get(path)).encode()
        status, code = {
            "gated": (403, "GatedRepo"),
            "missing": (404, "RepoNotFound"),
            "mirrored": (403, ""),  # some mirrors answer so for a file that is not there
        }.get(model, (404, "EntryNotFound"))
        self.send_response(200 if path in FILES else status)
        if path not in FILES:
            self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        if body := self.do_HEAD():
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        env |= {"HF_HOME": str(tmp_path_factory.mktemp("hub")), "HF_HUB_DISABLE_TELEMETRY": "1"}
        names = ["encoder", "mirrored", "gated", "missing", "empty", "unreachable"]
        command = [sys.executable, "-c", USER, *(f"us/{name}" for name in names)]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) | {"asked": server.asked}


def test_only_three_small_files_are_asked_for(answers):
    assert (answers["us/encoder"]["trained_length"], answers["us/encoder"]["max_length"]) == (
        384,
        510,
    )
    assert answers["asked"] == {"config.json", "tokenizer_config.json", "sentence_bert_config.json"}
    assert answers["imported"] == []


def test_a_refused_side_file_does_not_spoil_the_report(answers):
    assert answers["us/mirrored"]["max_length"] == 512


@pytest.mark.parametrize(
    ("name", "error", "advice"),
    [
        ("gated", "PermissionError", "hf auth login"),
        ("missing", "FileNotFoundError", "spelling"),
        ("empty", "FileNotFoundError", "config.json"),
        ("unreachable", "ConnectionError", "HF_ENDPOINT"),
    ],
)
def test_a_failure_names_its_cause(answers, name, error, advice):
    message = answers[f"us/{name}"]
    assert message.startswith(error)
    assert advice in message
    assert len(message) < 300
