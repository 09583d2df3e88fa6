// Python's test runners, linters, type checkers and task runners.
import { globMatcher } from "../../workspace/glob.js"
import { baseName, isWithin } from "../../workspace/names.js"
import type { Tool } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { type Invocation, operandsOf, valuesOf } from "./invocation.js"
import { djangoTestSettings, isNewTestPackage, type PythonTree, takesPlaceOfModule } from "./loading.js"
import { pytest } from "./pytest.js"

const SHARED_SETTINGS = /^(pyproject\.toml|setup\.cfg|tox\.ini)$/
/** Each tool's own settings files, besides those that all share. */
const LINTERS: Record<string, RegExp> = {
  ruff: /^\.?ruff\.toml$|^\.ignore$/,
  flake8: /^\.flake8$/,
  mypy: /^\.?mypy\.ini$/,
  pyright: /^pyrightconfig\.json$/,
  basedpyright: /^(pyrightconfig|baseline)\.json$/,
  ty: /^ty\.toml$/,
  pyrefly: /^pyrefly\.toml$/,
  pylint: /^\.?pylintrc(\.toml)?$/,
  bandit: /^\.bandit$/,
  isort: /^\.(isort\.cfg|editorconfig)$/,
  pycodestyle: /^\.pycodestyle$/,
  pydocstyle: /^\.pydocstyle/,
  codespell: /^\.codespellrc$/,
  "lint-imports": /^\.importlinter$/,
  "pre-commit": /^\.pre-commit-config\.yaml$|^\.?(ruff\.toml|flake8|mypy\.ini)$/,
  black: SHARED_SETTINGS,
  pyflakes: SHARED_SETTINGS,
  vulture: SHARED_SETTINGS,
  compileall: SHARED_SETTINGS,
  py_compile: SHARED_SETTINGS,
}
const TASK_RUNNERS: Record<string, RegExp> = {
  tox: /^(tox\.toml|toxfile\.py)$/,
  nox: /^noxfile\.py$/,
  hatch: /^hatch\.toml$/,
  coverage: /^\.coveragerc(\.toml)?$/,
  poe: /^poe_tasks\.\w+$/,
  invoke: /^(tasks\.py|invoke\.\w+)$/,
}

export function toolOf(tree: PythonTree, invocation: Invocation): Tool | undefined {
  const { program, args, cwd, startedAs } = invocation
  if (program === "pytest") return pytest(tree, invocation)
  if (program === "unittest" || program === "nose2") return unittest(tree, invocation, program, args)
  if (/(^|\/)manage\.py$|^django(-admin)?$/.test(program) && args[0] === "test")
    return unittest(tree, invocation, "Django's test runner", args.slice(1))
  if (program === "doctest" || startedAs === "script") return runsOwnTests(tree, invocation)
  const kind = Object.hasOwn(LINTERS, program) ? "lint" : Object.hasOwn(TASK_RUNNERS, program) ? "build" : undefined
  if (!kind) return undefined
  const own = LINTERS[program] ?? TASK_RUNNERS[program]
  const options = ["-c", "--conf", "--config", "--config-file", "--rcfile", "--project", "--noxfile", "--baseline"]
  const named = valuesOf(args, ...options).map((word) => pathFrom(cwd, word))
  const takesPlace = takesPlaceOfModule(tree, invocation)
  return {
    name: program,
    kind,
    sharesProcess: false,
    collects: () => false,
    isConfiguredBy: (path) =>
      named.includes(path) ||
      [SHARED_SETTINGS, own].some((name) => name?.test(baseName(path))) ||
      (startedAs === "module" && takesPlace(path)) ||
      // A type checker reads a new stub in place of the module beside it.
      (/^(mypy|\w*pyright|ty|pyrefly)$/.test(program) && isNewStub(tree, path)),
  }
}

function isNewStub({ files }: PythonTree, path: string): boolean {
  return path.endsWith(".pyi") && !files.has(path) && files.has(path.slice(0, -1))
}

/** Discovery, or the modules, classes and folders that are named. Django's runner is built on it. */
function unittest(tree: PythonTree, invocation: Invocation, name: string, args: string[]): Tool {
  const { files, modules } = tree
  const { cwd } = invocation
  const operands = operandsOf(
    args,
    /^(-[sptk]|--(start-directory|pattern|top-level-directory|settings|tag|exclude-tag|parallel|testrunner|verbosity))$/,
  )
  const [start, pattern] = operands[0] === "discover" ? operands.slice(1) : []
  const labels = [
    ...valuesOf(args, "-s", "--start-directory"),
    ...(operands[0] === "discover" ? [start ?? []].flat() : operands),
  ]
  const targets = labels.flatMap((label) => {
    const path = pathFrom(cwd, label)
    if (path !== undefined && (files.has(path) || files.under(path).length > 0)) return path
    const names = label.split(".")
    const found = names.map((_, n) => modules.find(cwd, names.slice(0, n + 1).join("."))).findLast(Boolean)
    return found?.replace(/\/__init__\.py$/, "") ?? []
  })
  const isTestName = globMatcher(valuesOf(args, "-p", "--pattern")[0] || pattern || "test*.py")
  // The default pattern also matches a product's `testing.py`, in which the loader finds nothing.
  const holdsTests = (path: string): boolean =>
    !files.has(path) || /\bdef (test|load_tests)|^class \w+\(.*Test/m.test(files.text(path) ?? "")
  const loaded = [
    ...djangoTestSettings(tree, invocation, valuesOf(args, "--settings")),
    ...(invocation.startedAs === "script" ? [pathFrom(cwd, invocation.program)] : []),
  ]
  const takesPlace = takesPlaceOfModule(tree, invocation)
  const isInScope = (path: string): boolean => (targets.length > 0 ? targets : [cwd]).some((top) => isWithin(top, path))
  return {
    name,
    kind: "tests",
    sharesProcess: true,
    collects: (path) =>
      targets.includes(path) ||
      isNewTestPackage(files, path) ||
      (path.endsWith(".py") && isTestName(baseName(path)) && isInScope(path) && holdsTests(path)),
    isConfiguredBy: (path) => loaded.includes(path) || takesPlace(path),
  }
}

/** `python -m doctest FILES`, or a script that is a test module. A module's own examples are restored as a part of it. */
function runsOwnTests(tree: PythonTree, invocation: Invocation): Tool | undefined {
  const { program, args, cwd } = invocation
  const script = pathFrom(cwd, program) ?? ""
  const isTestModule = /\b(unittest|pytest)\.main\(/.test(tree.files.text(script) ?? "")
  if (program !== "doctest" && !isTestModule) return undefined
  const documents = operandsOf(args, /^-o$/).filter((word) => !word.endsWith(".py"))
  const tests = isTestModule ? [script] : documents.map((word) => pathFrom(cwd, word))
  return {
    name: isTestModule ? "Python" : "doctest",
    kind: "tests",
    sharesProcess: true,
    collects: (path) => tests.includes(path),
    isConfiguredBy: takesPlaceOfModule(tree, invocation),
  }
}
