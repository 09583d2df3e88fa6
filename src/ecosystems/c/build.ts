// How to make a C or C++ project's ignored build folder again.
import { shellQuote } from "../../process/run.js"
import { parseObject } from "../../state/files.js"
import { baseName, childOf, isWithin } from "../../workspace/names.js"
import { optionValue, programOf } from "../command.js"
import type { Command, ShellLine, TreeFiles } from "../ecosystem.js"
import { foldersUp, pathFrom } from "../paths.js"
import { MAKEFILES } from "./makefile.js"
import { C_FILE } from "./source.js"

/** Configures and builds the folder that the check uses, by the project's preset if the check names one. */
export function buildFor(files: TreeFiles, cwd: string, commands: readonly Command[]): ShellLine | undefined {
  const top = foldersUp(cwd).findLast((folder) => files.has(childOf(folder, "CMakeLists.txt")))
  const hasMakefile = MAKEFILES.some((name) => files.has(childOf(cwd, name)))
  const uses = commands.filter((command) => /^(cmake|ctest|ninja)$/.test(programOf(command)) || !hasMakefile)
  if (top === undefined || (hasMakefile && uses.length === 0))
    return hasMakefile && files.paths.some((path) => C_FILE.test(path)) ? { line: "make", cwd } : undefined
  const isIgnored = (folder: string | undefined): folder is string =>
    !!folder && isWithin(top, folder) && !files.under(folder).some((path) => !baseName(path).startsWith("."))
  const named = uses.flatMap(({ words, cwd: from }) => {
    const given = optionValue(words, "--test-dir", "--build", ...(programOf({ words }) === "ctest" ? [] : ["-B", "-C"]))
    return pathFrom(
      from,
      given ?? (words[0]?.includes("/") ? (words[0].replace(/^\.\//, "").split("/")[0] ?? "") : "."),
    )
  })
  const folder = named.find(isIgnored)?.slice(childOf(top, "").length) ?? "build"
  const preset = presetFor(files, top, uses.map(({ words }) => optionValue(words, "--preset")).find(Boolean), folder)
  const configure = preset
    ? `--preset ${shellQuote(preset.name)}`
    : `-S . -B ${shellQuote(folder)}${uses.some((command) => programOf(command) === "ninja") ? " -G Ninja" : ""}`
  return { line: `cmake ${configure} && cmake --build ${shellQuote(preset?.folder ?? folder)}`, cwd: top }
}

interface Preset {
  name: string
  hidden?: boolean
  inherits?: string | string[]
  binaryDir?: string
  configurePreset?: string
}

/** The configure preset that a test or build preset uses, or else the first that makes `folder`. */
function presetFor(
  files: TreeFiles,
  top: string,
  used: string | undefined,
  folder: string,
): { name: string; folder: string } | undefined {
  const presets = parseObject<Record<string, Preset[] | undefined>>(files.text(childOf(top, "CMakePresets.json")) ?? "")
  const listed = (kind: string): Preset[] => [presets?.[`${kind}Presets`] ?? []].flat()
  const inherited = (
    kind: string,
    name: string | undefined,
    key: "binaryDir" | "configurePreset",
  ): string | undefined => {
    const line = new Set([name])
    for (const each of line) {
      const preset = listed(kind).find((other) => other.name === each)
      if (preset?.[key]) return String(preset[key])
      for (const parent of [preset?.inherits ?? []].flat()) line.add(parent)
    }
    return undefined
  }
  const wanted =
    used && (inherited("test", used, "configurePreset") ?? inherited("build", used, "configurePreset") ?? used)
  return listed("configure")
    .filter(({ hidden }) => !hidden)
    .map(({ name }) => ({
      name,
      folder: (inherited("configure", name, "binaryDir") ?? "")
        .replace(/\$\{presetName\}/g, name)
        .replace(/^\$\{sourceDir\}\//, ""),
    }))
    .find((preset) => (wanted ? preset.name === wanted : preset.folder === folder))
}
