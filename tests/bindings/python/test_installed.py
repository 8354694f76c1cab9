"""What `cmake --install` puts in a prefix, and the examples of the docs run against that."""

import os
import re
import sys

import pytest
from support import BUILD, SOURCE, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the install, so that any absolute path in it breaks."""
    work = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", work / "first")
    return (work / "first").rename(work / "prefix")


@pytest.fixture
def library(prefix, monkeypatch, tmp_path):
    [library] = prefix.glob("lib*/**/libwarren-c.so")
    [package] = prefix.glob("lib*/python3.*/site-packages/warren")
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(library.parent / "pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    monkeypatch.chdir(tmp_path)
    return library


def examples(page, language):
    """Each block of code, with the block of output that follows it, if one does."""
    text = (SOURCE / "docs" / page).read_text()
    found = re.findall(rf"```{language}\n(.*?)```\n(?:\n```text\n(.*?)```)?", text, re.DOTALL)
    assert found
    return pytest.mark.parametrize("code, output", found, ids=range(len(found)))


@examples("python.md", "python")
def test_the_python_page(library, broker, tmp_path, code, output):
    (tmp_path / "test_example.py").write_text(code)
    if "def test_" in code:
        assert "1 passed" in run(sys.executable, "-m", "pytest").stdout
    else:
        assert run(sys.executable, "test_example.py").stdout == output


@examples("c.md", "c")
def test_the_c_page(library, broker, tmp_path, code, output):
    """The first block is a program. The others go into it, in place of what it does."""
    if "int main" not in code:
        whole = re.search(r"```c\n(.*?)```", (SOURCE / "docs/c.md").read_text(), re.DOTALL)[1]
        start = whole[:whole.index("int main")]
        functions, _, body = code.rpartition("/* In main: */")
        code = (f"{start}{functions}int main(void) {{ warren_client* mq;"
                f"check(warren_connect(NULL, &mq));\n{body}}}\n")
    (tmp_path / "example.c").write_text(code)
    run(os.environ["CC"], "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "example.c",
        *run("pkg-config", "--cflags", "--libs", "warren-c").stdout.split())
    assert run("./a.out").stdout == output


def test_the_library_exports_just_its_header(library, prefix):
    header = (prefix / "include/warren/warren.h").read_text()
    declared = re.findall(r"^\w[\w *]* (warren_\w+)\(", header, re.MULTILINE)
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).stdout
    assert set(exported.split()) == {"WARREN_0.1", *(f"{name}@@WARREN_0.1" for name in declared)}
    dynamic = run("readelf", "--dynamic", library).stdout
    assert "soname: [libwarren-c.so.0]" in dynamic
    needed = set(re.findall(r"Shared library: \[lib(.*?)\.", dynamic))
    assert "c" in needed and needed <= {"c", "m", "gcc_s", "stdc++"}


def test_a_cmake_project_in_c_alone(library, prefix, broker, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user LANGUAGES C)
        find_package(warren 0.1 REQUIRED)
        add_executable(user "{SOURCE}/examples/patterns.c")
        target_link_libraries(user PRIVATE warren::c)""")
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    run("build/user", "send", "installed")
    assert broker.connect().queue("hello").get().text() == "installed"


def test_the_package_is_whole(library, prefix):
    where = run(sys.executable, "-c", "import warren; print(warren.__path__[0])").stdout.strip()
    assert where.startswith(str(prefix))
    assert {"py.typed", "_native.pyi"} <= set(os.listdir(where))
