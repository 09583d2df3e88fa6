import { baseName, childOf, parentOf } from "../../workspace/names.js"
import type { Ecosystem, TreeFiles } from "../ecosystem.js"
import { nearestFile, pathFrom } from "../paths.js"
import { barPartOf, withTestsOf } from "./bar-parts.js"
import { invocationOf } from "./invocation.js"
import { openProduct } from "./product.js"
import { readPython } from "./source.js"
import { linesBehind } from "./tasks.js"
import { toolOf } from "./tools.js"

const IN_VIRTUALENV = "python3 -m venv .venv && .venv/bin/pip install"
/** By the file that calls for it, the first that is found. */
const INSTALLS: Record<string, string> = {
  "uv.lock": "uv sync --frozen",
  "poetry.lock": "poetry install",
  "pdm.lock": "pdm sync",
  "Pipfile.lock": "pipenv sync --dev",
  "requirements-dev.txt": `${IN_VIRTUALENV} -r requirements-dev.txt`,
  "requirements.txt": `${IN_VIRTUALENV} -r requirements.txt`,
  "pyproject.toml": `${IN_VIRTUALENV} -e .`,
  "setup.py": `${IN_VIRTUALENV} -e .`,
}

export const python: Ecosystem = {
  name: "Python",
  isSource: (path) => /\.pyi?$/.test(path),
  readSource: (_, text) => readPython(text),
  barPartOf,
  withTestsOf,
  open(files, source) {
    if (!files.paths.some((path) => python.isSource(path) || baseName(path) === "pyproject.toml")) return undefined
    const { modules, ...product } = openProduct(files, source)
    return {
      expand: (command) => linesBehind(files, invocationOf(command)),
      tool: (command) => toolOf({ files, source, modules }, invocationOf(command)),
      program(command) {
        const { program, startedAs, cwd } = invocationOf(command)
        if (startedAs === "module") return modules.find(cwd, `${program}.__main__`) ?? modules.find(cwd, program)
        const path = startedAs === "script" ? pathFrom(cwd, program) : undefined
        return path === undefined ? undefined : [path, childOf(path, "__main__.py")].find((each) => files.has(each))
      },
      resolve: modules.resolve,
      ...product,
      build: (cwd) => extensionsBuild(files, cwd),
      setUp: (cwd) => INSTALLS[baseName(nearestFile(files, cwd, ...Object.keys(INSTALLS)) ?? "")],
    }
  },
}

/** Compiled extensions are all that Python builds in place. */
function extensionsBuild(files: TreeFiles, cwd: string) {
  const script = nearestFile(files, cwd, "setup.py")
  if (!script || !files.text(script)?.includes("ext_modules")) return undefined
  return { line: "python3 setup.py build_ext --inplace", cwd: parentOf(script) }
}
