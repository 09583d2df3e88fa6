import { readFileSync, statSync } from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"
import { LoopError, messageOf } from "../errors.js"
import { loadLoopFile } from "../language/load.js"
import { isConfigFile, loopNameOf } from "../plan/file-names.js"
import type { LoopSpec } from "../plan/functions.js"
import { importedBy } from "../plan/imports.js"
import { during } from "../process/steps.js"
import { stateHome } from "../state/home.js"
import { realFolder } from "../state/paths.js"

/** What each JavaScript or JSON file held when a config first imported it. Node loads one only once in a process. */
const loaded = new Map<string, string>()

/** Reads a .loop file, or executes a config. Either way the file decides which loop it is. */
export async function loadLoop(path: string): Promise<LoopSpec> {
  if (!isConfigFile(path)) return loadLoopFile(path)
  const file = resolve(path)
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new LoopError("missing-file", `There is no file ${path}.`, "Correct its path, or write one with `loop init`.")
  try {
    const imports = importedBy(file)
    refuseStale(imports)
    const spec = await during(`loading ${basename(file)}`, async () => specIn(await execute(file), dirname(file)))
    return namedAfterFile(spec, file, imports)
  } catch (error) {
    // The config may have thrown the LoopError of another copy of this package.
    const { code, problem, next } = Object(error) as Partial<LoopError>
    if (code && problem && next) throw new LoopError(code, `${basename(file)}: ${problem}`, next)
    throw new LoopError("bad-config", describeCrash(error, file), "Mend the config, and try again.")
  }
}

/** Without this, a config that is read again would run with the old code of its imports while the new code is sealed. */
function refuseStale(imports: string[]): void {
  for (const path of imports.filter((each) => !/\.[cm]?ts$/.test(each))) {
    const text = readFileSync(path, "latin1")
    if ((loaded.get(path) ?? text) !== text) {
      const problem = `It imports ${basename(path)}, which changed during the run.`
      throw new LoopError("import-changed", problem, "Run it again to use the new one.")
    }
    loaded.set(path, text)
  }
}

async function execute(file: string): Promise<unknown> {
  const [{ createJiti }, library, testing] = await Promise.all([
    import("jiti"),
    import("../index.js"),
    import("../testing.js"),
  ])
  const jiti = createJiti(file, {
    virtualModules: { untilmet: library, "untilmet/testing": testing, "@loop.js/core": library },
    // By default the compiled config is cached where a worker could rewrite it.
    fsCache: join(stateHome(process.env), "cache"),
    moduleCache: false,
    interopDefault: false,
  })
  // Node's own loader would neither know the names above nor read an edited file again.
  const module = await jiti.evalModule(readFileSync(file, "utf8"), {
    filename: file,
    async: true,
    forceTranspile: true,
  })
  const { default: exported = module } = Object(module) as { default?: unknown }
  return exported
}

async function specIn(exported: unknown, root: string): Promise<LoopSpec> {
  const [{ SPEC }, { specFromConfig }] = await Promise.all([import("./library.js"), import("../plan/from-config.js")])
  const value = Object(await exported)
  if (typeof value[SPEC] === "function") return value[SPEC]()
  if ("goal" in value) return specFromConfig(value, root)
  throw new LoopError(
    "bad-config",
    typeof value.run === "function"
      ? "Its default export is an agent, which has no bar to meet."
      : "It has no loop as its default export.",
    'End it with `export default Loop.define({ goal: "…" })`.',
  )
}

/** Gives the loop its file's folder and name, whatever the config says, so that `loop status` finds it without executing it. */
function namedAfterFile(spec: LoopSpec, file: string, imports: string[]): LoopSpec {
  const [root, name] = [dirname(file), loopNameOf(file)]
  const { sources, warnings } = spec.plan
  // A config that sets no `root` has the current folder there.
  const allowed = sources.length > 0 ? [root] : [root, process.cwd()]
  if (!allowed.map(realFolder).includes(realFolder(spec.root))) {
    throw new LoopError(
      "bad-config",
      `Its project folder is ${spec.root}, but on the command line that is always the config's own folder.`,
      "Remove `root` and set `workspace`, or move the config there.",
    )
  }
  const renamed = sources.length === 0 && spec.name !== "default" && spec.name !== name
  const notice = `\`name\` is for embedding. On the command line this loop is called "${name}", after its file.`
  const imported = imports.map((path) => relative(root, path))
  const likelyWork = imported
    .filter((path) => /(^|[\\/])(src|lib|app|workspace)[\\/]/.test(path))
    .slice(0, 3)
    .map(
      (path) => `The config imports ${path}, so it is sealed with the bar. If it is the work, test it with a command.`,
    )
  const plan = {
    ...spec.plan,
    sources: [basename(file), ...imported, ...sources],
    warnings: [...warnings, ...(renamed ? [notice] : []), ...likelyWork],
  }
  return { ...spec, root, name, plan }
}

/** The error's own words, after its place in the config where the stack or the compiler names one. */
function describeCrash(error: unknown, file: string): string {
  const trace = (error instanceof Error && error.stack) || ""
  const place = trace.split(file).flatMap((after) => /^(:\d+):\d+/.exec(after)?.[1] ?? [])[0] ?? ""
  const [words = ""] = messageOf(error).split(/\s*\n\s*(?:Require stack|\S+:\d+:\d+)/)
  return `${basename(file)}${place}: ${words.trim()}`
}
