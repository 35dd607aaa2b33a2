"""The Python package, installed into a new environment outside the checkout."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness import DEPS, ROOT, require
from harness.proxy import Proxy, certified
from harness.terminal import Terminal
from harness.wheel import Environment

pytestmark = [pytest.mark.slow]

MAIN_JOB = """
import sys
import silt

assert silt.__file__.startswith(sys.prefix)
with silt.connect("warehouse") as con:
    con.execute("CREATE TABLE t AS FROM 'january.csv'")
    con.execute("INSERT INTO t VALUES ('2026-02-01', ?, 1, 2.5)", ["Tern Sluice"])
    assert [row[0] for row in con.execute("DESCRIBE HISTORY t")] == [1, 0]
    assert con.execute("SELECT count(*) FROM t VERSION AS OF 0").fetchall() == [(6,)]
    silt.write("copy", con.execute("FROM t"))
assert len(silt.read("copy").fetchall()) == 7
"""


# What every Linux that the wheel's tag allows for has.
GIVEN = r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|z|gcc_s|stdc\+\+))\.so.*"


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


def git_url():
    """A repository of the files as they are now, committed or not."""
    listed = git("-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            Path("clone", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path("clone", name))
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        git("-C", "clone", "-c", "user.name=test", "-c", "user.email=test@localhost", *step)
    return f"git+file://{Path('clone').resolve()}"


def package_in(env):
    return next(env.folder.glob("lib/*/site-packages/silt"))


def assert_runs_the_main_job_with_nothing_else(env):
    shutil.copy(ROOT / "examples/january.csv", ".")
    assert env.pip("freeze").stdout.count("\n") == 1
    env.run("python", "-c", MAIN_JOB)
    counted = env.run("silt", "warehouse", "-csv", "-c", "SELECT count(*) n FROM t")
    assert counted.stdout == "n\n7\n"
    loaded = env.run("ldd", *package_in(env).glob("_native*.so")).stdout
    assert str(DEPS) not in loaded and str(DEPS.resolve()) not in loaded
    assert (package_in(env) / "py.typed").exists()


@pytest.fixture
def published(wheel, installed):
    require(
        "manylinux_2_26_" in wheel.name, "SILT_WHEEL, naming the wheel that `make wheel` builds"
    )
    return installed()


def test_the_wheel_runs_the_main_job_with_nothing_else(installed):
    assert_runs_the_main_job_with_nothing_else(installed())


@pytest.mark.long
def test_so_does_an_install_from_git():
    env = Environment("env")
    env.pip("install", "--quiet", "--config-settings=cmake.build-type=None", git_url())
    shutil.rmtree("clone")
    assert_runs_the_main_job_with_nothing_else(env)


def test_an_install_from_git_names_the_missing_compilers():
    env, url, tools = Environment("env"), git_url(), Path("tools").resolve()
    tools.mkdir()
    for name in ("git", "cmake", "ninja", "pkg-config"):
        (tools / name).symlink_to(shutil.which(name))
    said = env.pip("install", url, env={"PATH": f"{env.bin}:{tools}"}, status=1).stderr
    assert "a C compiler" in said and "a C++ compiler" in said and "pkg-config (" not in said
    assert "apt-get install make gcc g++ " in said


def test_the_wheel_has_the_licence_of_each_library_and_no_path_of_this_machine(wheel, published):
    packages = {
        "crypto|ssl": "openssl",
        "gssapi_krb5|k5crypto|krb5support|com_err": "krb5",
        "tinfow?|ncursesw?": "ncurses",
        "lz4": "lz4-c",
    }
    names = zipfile.ZipFile(wheel).namelist()
    licensed = set(re.findall(r"dist-info/licenses/bundled/([^/]+)/.*\w", "\n".join(names)))
    assert licensed >= {"duckdb", "yyjson", "roaring", "expat", "zlib", "ca-certificates"}
    bundled = list(package_in(published).parent.glob("silt_delta.libs/*"))
    assert any(path.name.startswith("libcurl-") for path in bundled)
    for path in bundled:
        name = re.match(r"lib(\w+)-", path.name)[1]
        package = next((p for key, p in packages.items() if re.fullmatch(key, name)), name)
        assert {package, f"lib{package}"} & licensed, path.name
    for path in [
        *bundled,
        *package_in(published).rglob("*.so"),
        package_in(published) / "bin/silt",
    ]:
        for folders in re.findall(
            r"R(?:UN)?PATH +(.*)", published.run("objdump", "-p", path).stdout
        ):
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), path.name


@pytest.mark.stores
@pytest.mark.xdist_group("stores")
def test_the_wheel_reads_s3_with_its_own_libraries(s3, published):
    write_deltalake("t", pa.table({"n": [1, 2, 39]}))
    for path in Path("t").rglob("*.*"):
        s3.put(str(path), path.read_bytes())
    query = f"SELECT sum(n) FROM delta.`{s3.url}/t`"

    done = published.run(
        "silt", "-csv", "-noheader", "-c", query, env=s3.variables | {"LD_DEBUG": "files"}
    )
    assert done.stdout == "42\n"
    after_launcher = done.stderr[done.stderr.index("file=libsilt.so") :]
    started = [Path(path).resolve() for path in re.findall(r"calling init: (\S+)", after_launcher)]
    outside = {path.name for path in started if not path.is_relative_to(published.folder)}
    assert any(path.name.startswith("libcurl-") for path in started)
    assert [name for name in outside if not re.fullmatch(GIVEN, name)] == []

    script = f"import silt; print(silt.connect().execute({query!r}).fetchall())"
    assert published.run("python", "-c", script, env=s3.variables).stdout == "[(42,)]\n"


@pytest.mark.stores
@pytest.mark.xdist_group("stores")
def test_the_wheel_checks_certificates_against_the_systems_list_or_its_own(
    s3, published, monkeypatch
):
    for name in ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    system = Path("/etc/ssl/certs/ca-certificates.crt")
    own = package_in(published) / "lib/silt/cacert.pem"
    assert own.read_text().count("BEGIN CERTIFICATE") > 50
    with Proxy(s3.port, certified("own.pem")) as secure:
        variables = s3.variables | {"AWS_ENDPOINT_URL": secure.url}
        command = [package_in(published) / "bin/silt", f"{s3.url}/lake", "-c", "SHOW TABLES"]

        def files_opened(*options):
            traced = ["strace", "-f", "-o", "trace", "-e", "trace=%file", *options, *command]
            assert "certificate" in published.run(*traced, env=variables, status=1).stderr
            found = re.findall(r'open\w*\(.*"(.*)".* = \d', Path("trace").read_text())
            return {Path(name).resolve() for name in found}

        assert system.resolve() in files_opened()
        # As on a machine that has no list.
        assert own.resolve() in files_opened("-e", "inject=access,faccessat:error=ENOENT")
        assert secure.requests == []
        published.run(*command, env=variables | {"SSL_CERT_FILE": "own.pem"})


def test_the_wheels_shell_knows_the_terminal(installed, tmp_path):
    with Terminal(tmp_path, installed().bin / "silt") as terminal:
        assert terminal.wait_for("silt>$").startswith("silt 0.")
        assert "│       7 │" in terminal.run("SELECT 7;")  # which also has it clear the screen
