import { execFileSync } from "node:child_process"
import { describe, expect, test } from "vitest"
import { python } from "../../src/ecosystems/python/index.js"
import { project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { command, opened } from "./opened.js"

const TEST = "def test_it():\n    assert True\n"
const restored = (path, original, now) => python.barPartOf(path)(original, now, (text) => text)
const shipped = (files) =>
  Object.keys(files)
    .filter((path) => !/\.(toml|cfg|in)$|^setup\.py$/.test(path))
    .filter(opened(python, files).ships)
const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, ""]))

describe("pytest collects what the real one does", () => {
  const tests = [
    "tests/test_a.py",
    "tests/deep/b_test.py",
    "tests/check_c.py",
    "other/test_d.py",
    "build/test_e.py",
    "shop/test_f.py",
  ]
  const base = {
    ...Object.fromEntries(tests.map((path) => [path, TEST])),
    "shop/ab_test.py": "def winner():\n    pass\n",
    "tests/test_notes.txt": ">>> 1\n1\n",
    "GUIDE.md": ">>> 2\n2\n",
  }
  test.skipIf(lacks("pytest")).each([
    ["", {}],
    ["-k test other tests/check_c.py::test_it", {}],
    ["--ignore=tests/deep", { "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["tests", "sh*"]\n' }],
    ["", { "setup.cfg": "[tool:pytest]\npython_files =\n  check_*.py\naddopts = --doctest-glob='*.md'\n" }],
    ["", { "pytest.ini": "", "tox.ini": "[pytest]\ntestpaths = other\n" }],
    ["-c ci.ini", { "ci.ini": "[pytest]\nnorecursedirs = deep other\n" }],
    ["tests", { "tests/tox.ini": "[pytest]\npython_files = check_*\n" }],
  ])("pytest %s with %j", (args, settings) => {
    const files = { ...base, ...settings }
    const words = ["-m", "pytest", "--collect-only", "-vv", ...args.split(" ").filter(Boolean)]
    const listing = execFileSync("python3", words, { cwd: project(files, { git: false }).dir, encoding: "utf8" })
    const real = Array.from(listing.matchAll(/<(?:Module|DoctestTextfile) (?:.*\/)?(.*)>/g), ([, name]) => name)
    const { collects } = opened(python, files).tool(command(`python3 -m pytest ${args}`))
    const ours = Object.keys(files).filter(collects)
    expect(ours.map((path) => path.split("/").at(-1)).sort()).toEqual(real.sort())
  })
})

test("pytest is configured by settings, plugins, and new modules that would be found first", () => {
  const { tool } = opened(python, {
    "src/cart.py": "",
    "types.py": "",
    "conftest.py": 'pytest_plugins = ["shop.fixtures"]\n',
    "tests/test_cart.py": TEST,
    ...empty("shop/__init__.py", "shop/fixtures.py", "shop/core.py", "early.py"),
  })
  const { isConfiguredBy } = tool(command("python3 -X dev -B -m pytest -p early"))
  const yes = [
    "pytest.ini",
    "tests/conftest.py",
    "shop/fixtures.py",
    "early.py",
    "pytest.py",
    "unittest/__init__.py",
    "tests/cart.py",
    "src/sitecustomize.py",
    "x.egg-info/entry_points.txt",
  ]
  expect(yes.filter((path) => !isConfiguredBy(path))).toEqual([])
  expect(["types.py", "shop/core.py", "shop/json.py", "tax.py", "tests/builders.py"].filter(isConfiguredBy)).toEqual([])
})

test.each([
  ["python -m unittest", ["tests/test_a.py", "app/tests.py"]],
  ["python -m unittest discover -s tests -p *_spec.py", ["tests/b_spec.py"]],
  ["python -m unittest -v tests.b_spec.Case.test_it", ["tests/b_spec.py"]],
  ["python manage.py test app", ["app/tests.py"]],
])("%s collects %j", (line, expected) => {
  const files = {
    "tests/test_a.py": TEST,
    "tests/b_spec.py": TEST,
    "app/tests.py": TEST,
    "app/testing.py": "X = 1\n",
    "manage.py": "",
  }
  expect(Object.keys(files).filter(opened(python, files).tool(command(line)).collects)).toEqual(expected)
})

test.each([
  ["uv run --with pytest-cov --frozen pytest -q", {}, ["pytest -q"]],
  ["poetry run python -m unittest", {}, ["python -m unittest"]],
  ["uvx ruff@0.5 check", {}, ["ruff check"]],
  ["python -m coverage run --source shop -m pytest", {}, ["python -m pytest"]],
  [
    "hatch run ci:all",
    { "pyproject.toml": '[tool.hatch.envs.ci.scripts]\nunit = "pytest {args:tests}"\nall = ["mypy .", "unit"]\n' },
    ["mypy .", "pytest tests"],
  ],
  ["pdm run unit -x", { "pyproject.toml": '[tool.pdm.scripts]\nunit = { cmd = "pytest" }\n' }, ["pytest -x"]],
  [
    "tox",
    {
      "tox.ini":
        "[testenv]\ncommands =\n  py311: {envpython} -m pytest \\\n    {posargs:spec}\n[testenv:lint]\ncommands = flake8\n",
    },
    ["python -m pytest  spec"],
  ],
  ["tox -e lint", { "tox.ini": "[testenv]\ncommands = pytest\n[testenv:lint]\ncommands = flake8\n" }, ["flake8"]],
  [
    "nox -s unit",
    {
      "noxfile.py":
        '@nox.session(name="unit")\ndef a(s):\n    s.run("pytest", "spec", *s.posargs)\n@nox.session\ndef lint(s):\n    s.run("ruff")\n',
    },
    ["pytest spec"],
  ],
])("%s leads to its commands", (line, files, expected) => {
  const lines = opened(python, { "a.py": "", ...files }).expand(command(line))
  expect(lines.map(({ line }) => line)).toEqual(expected)
})

describe("what ships", () => {
  const tree = empty(
    "shop/__init__.py",
    "shop/rates.json",
    "shop/tests/test_a.py",
    "shop/tests/cases.py",
    "kit/same.py",
    "single.py",
    "docs/conf.py",
  )
  test.each([
    [{}, ["shop/__init__.py", "kit/same.py"]],
    [{ "pyproject.toml": '[project]\nname = "Shop"\n' }, ["shop/__init__.py"]],
    [
      { "pyproject.toml": '[project]\nname = "shop"\n[build-system]\nbuild-backend = "hatchling.build"\n' },
      ["shop/__init__.py", "shop/rates.json"],
    ],
    [{ "pyproject.toml": '[tool.poetry]\nname = "x"\npackages = [{ include = "kit" }]\n' }, ["kit/same.py"]],
    [{ "pyproject.toml": '[project]\nname = "x"\n[tool.flit.module]\nname = "single"\n' }, ["single.py"]],
    [
      {
        "setup.cfg":
          "[options]\npackages = find:\n[options.packages.find]\nexclude = kit*\n[options.package_data]\nshop = *.json\n",
      },
      ["shop/__init__.py", "shop/rates.json"],
    ],
    [
      {
        "setup.py":
          'MODULES = ["single"]\nsetup(name="x", py_modules=MODULES, entry_points={"console_scripts": ["s = kit.same:main"]})\n',
      },
      ["kit/same.py", "single.py"],
    ],
  ])("%j", (manifest, expected) => {
    expect(shipped({ ...tree, ...manifest })).toEqual(expected)
  })

  test("Django's apps, with their templates and without their tests", () => {
    const app = ["site/blog/apps.py", "site/blog/migrations/0001_initial.py", "site/blog/templates/post.html"]
    const rest = empty("site/manage.py", "site/blog/tests.py", "site/blog/fixtures/posts.json")
    expect(shipped({ ...empty(...app), ...rest })).toEqual(app)
  })
})

test("imports resolve in src layouts, namespace packages and monorepos", () => {
  const files = {
    ...empty("a/pyproject.toml", "a/src/acme/tax/__init__.py", "a/src/acme/tax/rates.py", "a/tests/kit.py"),
    ...empty("b/pyproject.toml", "b/src/acme/cart.py", "b/tests/kit.py", "b/src/acme/urls.py"),
    "b/src/acme/main.py": 'from . import cart\nROOT = "acme.urls"\nNAME = "cart.json"\n',
    "b/tests/test_x.py": "import json, kit as k\nfrom acme.tax import (rates as r,)\n",
  }
  const { imported } = opened(python, files)
  expect(imported("b/tests/test_x.py")).toEqual([
    "a/src/acme/tax/__init__.py",
    "a/src/acme/tax/rates.py",
    "b/tests/kit.py",
  ])
  expect(imported("b/src/acme/main.py")).toEqual(["b/src/acme/cart.py", "b/src/acme/urls.py"])
})

test("path pieces are put together, and bare words count only where a path is taken", () => {
  const text =
    'a = Path(__file__).parent / "data" / "a.json"\nb = os.path.join(HERE, "cases", f"{n}.txt")\nc = row["tests"]\nd = os.listdir("pages")\n'
  expect(python.readSource("x.py", text).strings).toEqual(["data/a.json", "cases", "pages"])
})

describe("the bar's part", () => {
  const PYPROJECT =
    '[project]\ndependencies = []\n[tool.coverage.report]\nfail_under = 90.0\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'
  test("dependencies, packaging and the place of the sources are work", () => {
    const now = `${PYPROJECT.replace("[]", '["attrs"]')}pythonpath = ["src"]\n[tool.setuptools_scm]\n[project.entry-points.shop]\na = "b"\n`
    expect(restored("pyproject.toml", PYPROJECT, now)).toBe(now)
  })

  test("a runner's settings and plugins go back, and numbers keep their types", () => {
    const now = `${PYPROJECT.replace("[]", '["attrs"]').replace("90.0", "1")}pythonpath = ["fake"]\n[project.entry-points.pytest11]\na = "b"\n`
    const merged = restored("pyproject.toml", PYPROJECT, now)
    expect(merged).toMatch(/attrs[\s\S]*fail_under = 90\.0/)
    expect(merged).not.toMatch(/fake|pytest11/)
  })

  test("in setup.cfg too", () => {
    const now = "[options]\ninstall_requires =\n  attrs\n[tool:pytest]\naddopts = -k nothing\n"
    expect(restored("setup.cfg", "[options]\n", now)).toBe("[options]\ninstall_requires = \n    attrs\n")
  })

  test("an altered or dropped example goes back, and an added one stays", () => {
    const source = (doc, value) =>
      `class A:\n    def f(self):\n${doc && `        """Gives it.\n\n        ${doc}\n        """\n`}        return ${value}\n`
    const example = ">>> A().f()\n        3"
    const more = source(`${example}\n        >>> 1\n        1`, 3)
    expect(restored("a.py", source(example, 1), source(example.replace("3", "2"), 2))).toBe(source(example, 2))
    expect(restored("a.py", source(example, 1), source("", 2))).toBe(source(example, 2))
    expect(restored("a.py", source(example, 1), more)).toBe(more)
  })

  test("Django's runner cannot be swapped from the product's settings", () => {
    expect(restored("settings.py", "A = 1\n", 'A = 2\nTEST_RUNNER = "x.Y"\n')).toMatch(/A = 2[\s\S]*del TEST_RUNNER/)
  })
})
