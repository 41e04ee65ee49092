"""An npm registry on loopback, so that npm itself chooses among the per-platform packages."""

import contextlib
import functools
import http.server
import json
import re
import tarfile
import threading

from .app import ROOT

WORKFLOW = ROOT / ".github/workflows/release.yml"
PLATFORMS = sorted(set(re.findall(r"\bplatform: ([a-z0-9-]+)", WORKFLOW.read_text())))


@contextlib.contextmanager
def serving(folder):
    """Serves the folder's tarballs, each with a file beside it that describes its package."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        for tarball in list(folder.glob("*.tgz")):
            with tarfile.open(tarball) as archive:
                manifest = json.load(archive.extractfile("package/package.json"))
            name, version = manifest["name"], manifest["version"]
            versions = {version: {**manifest, "dist": {"tarball": f"{url}/{tarball.name}"}}}
            (folder / name).write_text(
                json.dumps({"name": name, "dist-tags": {"latest": version}, "versions": versions})
            )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url
        server.shutdown()
