#!/usr/bin/env python3
"""Builds the Splunk app, with the libraries that it needs inside, as dist/*.tar.gz.

Any Python from 3.9 with pip can build for any of the targets, since nothing that is fetched for them is run.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import Distribution, distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parent
APP_FOLDERS = ("README", "appserver", "bin", "default", "lookups", "metadata", "static")
MAX_BYTES = 128 * 10**6  # Splunk Cloud's limit for a private app.

PLATFORMS = {
    "linux_x86_64": ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"),
    "windows_x86_64": ("win_amd64",),
}
PYTHONS = ("3.9", "3.13")
# The whole set, with a version for each of PYTHONS. pip would choose dependencies for the Python that runs it.
LIBRARIES = {
    "certifi": ("2026.10.19.post1", "2026.10.19.post1"),
    "cloudpickle": (None, "3.1.3"),
    "deprecation": ("2.1.0", None),
    "gensim": ("4.4.0", "4.4.0"),
    "joblib": ("1.5.3", "1.6.0"),
    "maxminddb": ("2.8.2", "3.3.0"),
    "ml_dtypes": ("0.5.4", "0.7.0"),
    "narwhals": (None, "2.31.0"),
    "numpy": ("2.0.2", "2.6.0"),
    "onnx": ("1.19.1", "1.24.0"),
    "onnxruntime": ("1.19.2", "1.32.0"),
    "packaging": ("26.3", "26.4"),
    "protobuf": ("6.33.6", "7.37.1"),
    "pyarrow": ("21.0.0", "27.0.0"),
    "scikit-learn": ("1.6.1", "1.10.0"),
    "scipy": ("1.13.1", "1.18.1"),
    "smart_open": ("7.5.0", "10.1.0"),
    "splunk-sdk": ("2.1.1", "3.0.1"),
    "threadpoolctl": ("3.7.0", "3.8.0"),
    "tomli": ("2.5.0", "2.5.0"),
    "typing_extensions": ("4.16.0", "4.16.0"),
    "tzdata": ("2026.6", "2026.6"),
    "wrapt": ("2.5.2", "2.5.2"),
}
SOURCE_ONLY = ("splunk-sdk==2.1.1",)  # Pure Python, so any interpreter can build it.

# Paths under lib/ that the app never uses. A star also matches slashes.
UNUSED = (
    "bin",
    *(f"*.{suffix}" for suffix in ("a", "c", "cc", "cpp", "h", "lib", "pxd", "pxi", "pyi", "pyx", "tp")),
    *(f"*.dist-info/{name}" for name in ("INSTALLER", "RECORD", "REQUESTED", "direct_url.json")),
    "*/tests",
    "*/meson.build",
    "gensim/test/test_*",
    "numpy/_core/include",
    *(f"onnx/{name}" for name in ("backend", "bin", "test")),
    *(f"onnxruntime/{name}" for name in ("datasets", "quantization", "tools", "transformers")),
    "onnxruntime/capi/libonnxruntime.so*",
    "onnxruntime/capi/onnxruntime.dll",
    "pyarrow/include",
    "pyarrow/*flight*",
    "pyarrow/libarrow_python*.so",
    "pyarrow/libarrow_python*.so.*.0.0",
    *(f"pyarrow/_{name}.*" for name in ("azurefs", "gcsfs", "hdfs", "orc", "s3fs", "substrait")),
    *(f"pyarrow/*arrow_{name}.*" for name in ("azure", "gcs", "s3")),
    *(f"sklearn/datasets/{name}/*.{suffix}" for name, suffix in (("data", "gz"), ("images", "jpg"))),
    "splunklib/ai",
)
LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|thirdpartynotices)(?!.*\.py$)", re.IGNORECASE)


def build(python: str, platform: str, out: Path, *, wheels: bool = True) -> Path:
    version = re.findall(r'__version__ = "(.+)"', (ROOT / "app/ueba/__init__.py").read_text("utf-8"))[0]
    target = out / f"ueba-{version}-py{python}-{platform if wheels else 'no-wheels'}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        app = Path(scratch, "ueba")
        if wheels:
            install_libraries(app / "lib", python, platform)
            (app / "THIRD_PARTY_NOTICES.txt").write_bytes(notices(app / "lib").encode())
            prune(app / "lib")
        copy_sources(app)
        declare_python(app, python)
        (app / "lib/build.json").write_text(json.dumps({"python": python, "platform": platform, "version": version}))
        pack(app, target)
    return target


def install_libraries(lib: Path, python: str, platform: str) -> None:
    versions = {name: by_python[PYTHONS.index(python)] for name, by_python in LIBRARIES.items()}
    pins = [f"{name}=={version}" for name, version in versions.items() if version]
    target = [
        "--only-binary=:all:",
        f"--python-version={python}",
        *(f"--platform={tag}" for tag in PLATFORMS[platform]),
    ]
    # pip would compare each wheel's Requires-Python with its own interpreter, and not with the target.
    pip_install(lib, "--ignore-requires-python", *target, *(pin for pin in pins if pin not in SOURCE_ONLY))
    if from_source := [pin for pin in pins if pin in SOURCE_ONLY]:
        pip_install(lib, "--use-pep517", *from_source)


def pip_install(lib: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", f"--target={lib}"]
    result = subprocess.run([*command, *arguments], capture_output=True, text=True)
    if result.returncode:
        cause = result.stderr.strip().splitlines()[-1:] or ["no reason given"]
        sys.exit(f"pip could not fetch the libraries ({cause[0]}); check that it is installed and reaches an index.")


def notices(lib: Path) -> str:
    """Every licence text of every library, gathered before pruning can remove one."""
    libraries = sorted(distributions(path=[str(lib)]), key=lambda library: library.metadata["Name"].lower())
    return "\n".join([(ROOT / "NOTICE").read_text("utf-8"), *map(notice, libraries)])


def notice(library: Distribution) -> str:
    name = library.metadata["Name"]
    files = [file for file in library.files or () if LICENCE_FILE.match(file.name)]
    texts = [f"--- {file}\n\n{file.read_binary().decode(errors='replace')}" for file in files]
    if not texts and "apache" not in str(library.metadata["License"]).lower():
        sys.exit(f"The library {name} comes with no licence text; pin a version that has one.")
    heading = f"{'=' * 80}\n{name} {library.version}\nSource: https://pypi.org/project/{name}/{library.version}/\n"
    return "\n".join([heading, *(texts or ["Under the Apache License, Version 2.0, whose text is in LICENSE.\n"])])


def prune(lib: Path) -> None:
    unused = re.compile("|".join(map(fnmatch.translate, (*UNUSED, "*/__pycache__"))))
    for path in sorted(lib.rglob("*"), reverse=True):
        if not unused.match(path.relative_to(lib).as_posix()):
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def copy_sources(app: Path) -> None:
    folders = {**{name: name for name in APP_FOLDERS}, "app/ueba": "lib/ueba", "models": "lib/ueba/recipes"}
    # The other adapters need libraries that the app does not carry.
    ignored = shutil.ignore_patterns(".*", "__pycache__", "local.meta", "api", "cli", "console", "graylog", "spark")
    for source, destination in folders.items():
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, app / destination, ignore=ignored)
    for name in ("LICENSE", "NOTICE", "README.md"):
        shutil.copy(ROOT / name, app)


def declare_python(app: Path, python: str) -> None:
    """Splunk picks the highest Python listed, and the wheels suit only one."""
    for conf in (app / "default").glob("*.conf"):
        conf.write_bytes(re.sub(rb"(?m)^(python\.required *= *).*$", rb"\g<1>" + python.encode(), conf.read_bytes()))


def pack(app: Path, target: Path) -> None:
    draft = target.with_suffix(".partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tarfile.open(draft, "w:gz", compresslevel=6) as archive:
            archive.add(app, app.name, filter=as_splunk_expects)
        if draft.stat().st_size > MAX_BYTES:
            sys.exit(f"The app takes {draft.stat().st_size / 1e6:.0f} MB, too much for Splunk Cloud; add to UNUSED.")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def as_splunk_expects(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """AppInspect fails executable files, and the builder's account is nobody's business."""
    entry.mode = 0o755 if entry.isdir() else 0o644
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mtime = int(entry.mtime)
    return entry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--python", choices=PYTHONS, default="3.9", help="Splunk's Python; 3.13 for Splunk Cloud. Default: 3.9."
    )
    parser.add_argument("--platform", choices=PLATFORMS, default="linux_x86_64", help="Default: linux_x86_64.")
    parser.add_argument("--no-wheels", action="store_true", help="Our code alone, for AppInspect's ast checks.")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="The folder to write to. Default: dist.")
    arguments = parser.parse_args()
    try:
        target = build(arguments.python, arguments.platform, arguments.out, wheels=not arguments.no_wheels)
    except OSError as error:
        sys.exit(f"The app cannot be built ({error}); check the folder's permissions and free space.")
    print(f"{target} ({target.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
