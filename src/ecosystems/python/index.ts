import { baseName, childOf, parentOf } from "../../workspace/names.js"
import type { Ecosystem, TreeFiles } from "../ecosystem.js"
import { nearestFile, pathFrom } from "../paths.js"
import { barPartOf, withTestsOf } from "./bar-parts.js"
import { installCommand } from "./install.js"
import { invocationOf } from "./invocation.js"
import { openProduct } from "./product.js"
import { readPython } from "./source.js"
import { linesBehind } from "./tasks.js"
import { toolOf } from "./tools.js"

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
      setUp: (cwd) => installCommand(files, cwd),
    }
  },
}

/** Compiled extensions are all that Python builds in place. */
function extensionsBuild(files: TreeFiles, cwd: string) {
  const script = nearestFile(files, cwd, "setup.py")
  if (!script || !files.text(script)?.includes("ext_modules")) return undefined
  return { line: "python3 setup.py build_ext --inplace", cwd: parentOf(script) }
}
