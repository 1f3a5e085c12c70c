"""One registry on loopback for every ecosystem, and a person whose settings name it as a mirror.

It has the package `ruler`, whose `unit` is 1, and `chalk`, whose `unit` is 2.
"""

import hashlib
import io
import json
import os
import re
import shutil
import sys
import tarfile
import threading
import zipfile
from base64 import b64encode
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from importlib.util import cache_from_source
from pathlib import Path

import pytest

from tests.support.git import script, write

TOOLS = Path(sys.prefix, "tools", "bin")
MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
# For a JVM that lives for seconds. They save Gradle more than half of its work.
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"
UNITS = {"ruler": 1, "chalk": 2}
LENT = ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "setuptools")
# Two thirds of what they hold, which no sample uses.
UNUSED = re.compile(
    r"setuptools/.*(?:tests/|\.exe$)|pygments/lexers/(?!__init__|_mapping|python\.|diff\.)"
)


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0)), data)
    return out.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


def wheel(name, version, files):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        **files,
    }
    files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD"])
    return f"{name}-{version}-py3-none-any.whl", zipped(files)


@cache
def lent_wheel(name):
    """Made again from the copy that is installed here, with bytecode so that pip compiles none."""
    found = distribution(name)
    ours = ("..", "__pycache__", "INSTALLER", "REQUESTED", "RECORD")
    theirs = [f for f in found.files if not ({*f.parts} & {*ours} or UNUSED.match(str(f)))]
    files = {str(f): f.read_binary() for f in theirs}
    for file in theirs:
        if file.suffix == ".py" and (compiled := Path(cache_from_source(file.locate()))).exists():
            code = compiled.read_bytes()
            # These flags say not to compare it with the source, whose time an install changes.
            files[cache_from_source(file)] = code[:4] + b"\1\0\0\0" + code[8:]
    return wheel(name, found.version, files)


class Registry(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.asked = {}, []
        self.before_answer = lambda path: None
        for name, unit in UNITS.items():
            self.add_wheel(name, *wheel(name, "1.0.0", {f"{name}.py": f"unit = {unit}\n"}))
            self.add_npm(name, {"index.js": f"exports.unit = {unit};\n"})
            self._add_crate(name, f"pub const UNIT: i32 = {unit};\n")
            self._add_module(name, f"package {name}\n\nconst Unit = {unit}\n")
        for name in LENT:
            self.add_wheel(name, *lent_wheel(name))

    def add_wheel(self, name, file, data):
        link = f'<a href="/files/{file}#sha256={hashlib.sha256(data).hexdigest()}">{file}</a>'
        self.pages |= {f"/files/{file}": data, f"/simple/{name}/": f"<!DOCTYPE html>{link}"}

    def add_npm(self, name, files, **more):
        manifest = {"name": name, "version": "1.0.0", **more}
        files = files | {"package.json": json.dumps(manifest)}
        data = tarred({f"package/{path}": text for path, text in files.items()})
        dist = {
            "tarball": f"{self.url}/npm/{name}/-/{name}-1.0.0.tgz",
            "integrity": f"sha512-{b64encode(hashlib.sha512(data).digest()).decode()}",
        }
        versions = {"1.0.0": manifest | {"dist": dist}}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        self.pages |= {f"/npm/{name}": listing, f"/npm/{name}/-/{name}-1.0.0.tgz": data}

    def _add_crate(self, name, code):
        manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
        data = tarred({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": code})
        entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
        self.pages |= {
            "/cargo/config.json": {"dl": f"{self.url}/crates"},
            f"/cargo/{name[:2]}/{name[2:4]}/{name}": entry
            | {"cksum": hashlib.sha256(data).hexdigest()},
            f"/crates/{name}/1.0.0/download": data,
        }

    def _add_module(self, name, code):
        module = f"example.test/{name}"
        files = {"go.mod": f"module {module}\n", f"{name}.go": code}
        at = f"/go/{module}/@v"
        self.pages |= {
            f"{at}/list": "v1.0.0\n",
            f"{at}/v1.0.0.info": {"Version": "v1.0.0"},
            f"{at}/v1.0.0.mod": files["go.mod"],
            f"{at}/v1.0.0.zip": zipped({f"{module}@v1.0.0/{n}": t for n, t in files.items()}),
        }

    def settle(self, home):
        """Give a home its mirrors, and return the variables that go with them.

        The person's proxy is a closed port, so nothing that is not mirrored gets anywhere.
        """
        mirror = f"<mirror><id>m</id><url>{self.url}/maven</url><mirrorOf>*</mirrorOf></mirror>"
        write(
            home,
            {
                ".config/pip/pip.conf": "[install]\ncompile = no\n",
                ".npmrc": f"registry={self.url}/npm/\naudit=false\nfund=false\n",
                ".yarnrc": f'registry "{self.url}/npm/"\ndisable-self-update-check true\n',
                ".cargo/config.toml": '[source.crates-io]\nreplace-with = "m"\n'
                f'[source.m]\nregistry = "sparse+{self.url}/cargo/"\n',
                ".m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>",
            },
        )
        (home / "bin").mkdir(exist_ok=True)
        if java := shutil.which("java", path="/usr/bin:/bin"):
            script(home / "bin/java", f'JAVA_TOOL_OPTIONS="{SHORT_LIVED}" exec {java} "$@"')
        programs = filter(None, map(shutil.which, ("cargo", "node", "bwrap", "go")))
        path = [home / "bin", *(Path(each).parent for each in programs), "/usr/bin", "/bin"]
        unset = [name for name in os.environ if name.lower().startswith(("pip_", "uv_", "npm_"))]
        return dict.fromkeys([*unset, "CARGO_HOME", "VIRTUAL_ENV", "GOPATH", "GOFLAGS"]) | {
            "HOME": home,
            "PATH": os.pathsep.join(dict.fromkeys(map(str, path))),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"),
            "PIP_INDEX_URL": f"{self.url}/simple",
            "UV_DEFAULT_INDEX": f"{self.url}/simple",
            "GOPROXY": f"{self.url}/go",
            "GOSUMDB": "off",
            "no_proxy": "127.0.0.1,localhost",
            **dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:9"),
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.before_answer(self.path)
        page = self.server.pages.get(self.path)
        file = MAVEN_REPOSITORY / self.path.removeprefix("/maven/").lstrip("/")
        if page is None and self.path.startswith("/maven/") and file.is_file():
            page = file.read_bytes()
        kind = {dict: "application/json", str: "text/html"}.get(type(page), "application/zip")
        body = json.dumps(page) if isinstance(page, dict) else page or b""
        body = body.encode() if isinstance(body, str) else body
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def handle_one_request(self):
        try:
            super().handle_one_request()
        except ConnectionError:
            self.close_connection = True

    def log_message(self, *args):
        pass


@pytest.fixture
def registry(handrail, tmp_path):
    """`registry.lend("uv")` puts a tool of `.ci/install` on the person's PATH."""
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        home = tmp_path / "home"
        handrail.env |= server.settle(home)
        server.lend = lambda *tools: [(home / "bin" / t).symlink_to(TOOLS / t) for t in tools]
        yield server
        server.shutdown()
