import { delimiter, dirname, extname, join, relative, sep } from "node:path"
import which from "which"
import { LoopError } from "../../errors.js"
import type { TestCheck } from "../../plan/plan.js"
import { shellQuote } from "../../process/run.js"
import { nearest, textOf } from "../../workspace/project.js"
import { pytestCommand, usesPytest } from "../detect.js"
import { pathKey } from "../environment.js"
import { javascriptInvocation } from "./javascript.js"
import { literal, localPath, type TestInvocation, type TestRequest } from "./request.js"

const PYTEST_ROOTS = ["pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini", ".venv"]

/** How to run the tests called `name` in the file at `path`. Throws a LoopError if there is no runner for them. */
export function invocationFor(
  check: TestCheck,
  name: string,
  path: string | undefined,
  context: { cwd: string; env: NodeJS.ProcessEnv },
): TestInvocation {
  const request = { name, path, cwd: context.cwd, env: context.env }
  const invocation = check.runWith ? fromTemplate(check.runWith, request) : fromProject(request)
  if (invocation) return invocation
  throw new LoopError(
    "no-test-runner",
    `No runner was found for the test "${check.test}": ${context.cwd} shows no sign of node:test, Vitest, Jest, Mocha, pytest, go test or cargo test for it.`,
    'Say how to run it, with `run tests with "CMD {file} {name}"`, or check a whole command instead.',
  )
}

function fromProject(request: TestRequest): TestInvocation | undefined {
  const { path, cwd } = request
  if (path) {
    const byExtension = { ".py": pytest, ".go": goTest, ".rs": cargoTest }[extname(path)]
    return /\.[cm]?[jt]sx?$/.test(path) ? javascriptInvocation(request) : byExtension?.(request)
  }
  const script = javascriptInvocation(request)
  if (script) return script
  if (nearest(cwd, "Cargo.toml")) return cargoTest(request)
  if (nearest(cwd, "go.mod")) return goTest(request)
  return usesPytest(cwd) ? pytest(request) : undefined
}

/** Each value becomes literal text, whether its placeholder stands bare or between quotes. */
function fromTemplate(template: string, { path, name, cwd }: TestRequest): TestInvocation {
  const file = path ? relative(cwd, path).replaceAll(sep, "/") : ""
  let quote = ""
  const command = template.replace(/\\.|["']|\{(file|name)\}/g, (token, key?: string) => {
    if (key === "file" && !file) return ""
    if (key) return quote + shellQuote(key === "file" ? file : name) + quote
    if (token === quote) quote = ""
    else if (!quote && token.length === 1) quote = token
    return token
  })
  return { command, cwd, isUsersCommand: true }
}

function pytest({ path, name, cwd: top, env }: TestRequest): TestInvocation {
  const root = path && nearest(dirname(path), ...PYTEST_ROOTS)
  const cwd = root?.startsWith(top) ? root : top
  const own = [pytestCommand(cwd), pytestCommand(top)].map((command) => !/^python3? /.test(command) && command)
  const onPath = which.sync("pytest", { path: env[pathKey(env)], nothrow: true }) && "pytest"
  const program =
    own[0] || (own[1] ? own[1].replace(/^\S*[\\/]\S*/, (python) => shellQuote(join(top, python))) : onPath)
  // -k takes an expression, so it gets only the name's longest word; the report is matched exactly.
  const word = (name.match(/\w+/g) ?? [])
    .filter((w) => !/^(and|or|not)$/.test(w))
    .sort((a, b) => b.length - a.length)[0]
  // A coverage threshold is set for the whole suite, and one test cannot reach it.
  const covers = PYTEST_ROOTS.some((file) => /--cov\b/.test(textOf(join(cwd, file))))
  const args = [
    "--verbosity=1 --capture=fd",
    covers && "--no-cov",
    word && `-k ${shellQuote(word)}`,
    path && shellQuote(localPath(cwd, path)),
  ]
  return {
    command: [program || pytestCommand(cwd), ...args].filter(Boolean).join(" "),
    cwd,
    // `python -m pytest` puts the folder on the path. Without it, a bare `pytest` could not import the project.
    env: { PYTHONPATH: [env.PYTHONPATH, cwd].filter(Boolean).join(delimiter) },
  }
}

function goTest({ path, name, cwd }: TestRequest): TestInvocation {
  // Go runs packages, so a file stands for the test functions it declares.
  const declared = [...textOf(path ?? "").matchAll(/^func ((?:Test|Example|Fuzz)[\p{L}\d_]*)\(/gmu)].map(([, fn]) => fn)
  const wanted = name.replaceAll(" ", "_")
  // Only a name that starts with a test function's can narrow the run: any other may be a subtest's.
  const head = /^(?:Test|Example|Fuzz)[^/]*/.exec(wanted)?.[0] ?? ""
  const pattern = path ? `^(${declared.filter((fn) => fn?.includes(head)).join("|")})$` : literal(head) || "."
  return {
    command: `go test -v -count=1 -run ${shellQuote(pattern)} ${path ? "." : "./..."}`,
    cwd: path ? dirname(path) : cwd,
    name: wanted,
  }
}

function cargoTest({ path, name, cwd: top }: TestRequest): TestInvocation {
  const filter = /^[\w:]+$/.test(name) ? ` -- ${name}` : ""
  if (!path) return { command: `cargo test --workspace --no-fail-fast${filter}`, cwd: top }
  const cwd = nearest(dirname(path), "Cargo.toml") ?? top
  const [folder, ...modules] = relative(cwd, path).replace(/\.rs$/, "").split(sep)
  const isTarget = folder === "tests" || modules[0] === "bin"
  if (modules[0] === "bin") modules.shift()
  const target = isTarget ? `--${folder === "tests" ? "test" : "bin"} ${shellQuote(modules.shift() ?? "")}` : "--tests"
  const prefix = modules.flatMap((module) => (/^(lib|main|mod)$/.test(module) ? [] : `${module}::`)).join("")
  const functions = new Set([...textOf(path).matchAll(/\bfn (\w+)/g)].map(([, fn]) => fn))
  const inRoot = (test: string) => isTarget || test.split("::").some((part) => functions.has(part))
  return {
    command: `cargo test --no-fail-fast ${target}${filter || (prefix && ` -- ${shellQuote(prefix)}`)}`,
    cwd,
    inFile: (test) => (prefix ? test.name.startsWith(prefix) : inRoot(test.name)),
  }
}
