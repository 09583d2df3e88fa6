import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { makefileOf, manifestOf, nearest, textOf } from "../workspace/project.js"
import { testScriptCommand } from "./test-script.js"

const LOCK_FILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" }
const PYTEST_CONFIGS = ["pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"]
const PYTHON_PROJECT_FILES = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"]

/** The command that runs all the tests of the project in `dir`, as its authors would type it. */
export function detectTestCommand(dir: string): string | undefined {
  const script = testScriptCommand(dir, packageManager(dir))
  if (script) return script
  if (existsSync(join(dir, "Cargo.toml"))) return "cargo test"
  if (existsSync(join(dir, "go.mod"))) return "go test ./..."
  if (usesPytest(dir)) return pytestCommand(dir)
  const target = ["test-ci", "ci-test", "test", "check"].find((name) =>
    new RegExp(`^${name} *:(?!=)`, "m").test(makefileOf(dir)),
  )
  if (target) return `make ${target}`
  const has = (file: string): boolean => existsSync(join(dir, file))
  if (has("pom.xml")) return `${has("mvnw") ? "./mvnw" : "mvn"} -B test`
  if (has("build.gradle") || has("build.gradle.kts")) return `${has("gradlew") ? "./gradlew" : "gradle"} test`
  if (/enable_testing|include\s*\(\s*CTest/i.test(textOf(join(dir, "CMakeLists.txt"))))
    return "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure"
  const runner = dependedRunner(dir)
  if (runner) return runner === "vitest" ? "vitest run" : runner
  return hasTestFile(dir, /[.\-_]test\.[cm]?js$/) ? "node --test" : undefined
}

export function packageManager(dir: string): string {
  const home = nearest(dir, "package-lock.json", ...Object.keys(LOCK_FILES)) ?? dir
  const declared = /^(npm|pnpm|yarn|bun)@/.exec(String((manifestOf(dir) ?? manifestOf(home))?.packageManager))
  return declared?.[1] ?? Object.entries(LOCK_FILES).find(([file]) => existsSync(join(home, file)))?.[1] ?? "npm"
}

export function dependedRunner(dir: string): "vitest" | "jest" | "mocha" | undefined {
  const manifest = manifestOf(dir)
  const packages = { ...manifest?.dependencies, ...manifest?.devDependencies }
  return (["vitest", "jest", "mocha"] as const).find((name) => name in packages)
}

export function usesPytest(dir: string): boolean {
  return (
    PYTEST_CONFIGS.some((file) => existsSync(join(dir, file))) ||
    PYTHON_PROJECT_FILES.some((file) => textOf(join(dir, file)).includes("pytest")) ||
    hasTestFile(dir, /^test_.*\.py$|_test\.py$/)
  )
}

/** pytest in the project's own environment. */
export function pytestCommand(dir: string): string {
  return `${pythonOf(dir)} -m pytest`
}

export function pythonOf(dir: string): string {
  const windows = process.platform === "win32"
  const python = [".venv", "venv", "env"]
    .map((venv) => (windows ? join(venv, "Scripts", "python.exe") : join(venv, "bin", "python")))
    .find((path) => existsSync(join(dir, path)))
  if (python) return python
  if (existsSync(join(dir, "uv.lock"))) return "uv run python"
  if (existsSync(join(dir, "poetry.lock"))) return "poetry run python"
  return windows ? "python" : "python3"
}

function hasTestFile(dir: string, pattern: RegExp): boolean {
  return [".", "test", "tests", "src"].some((folder) => {
    try {
      return readdirSync(join(dir, folder)).some((name) => pattern.test(name))
    } catch {
      return false
    }
  })
}
