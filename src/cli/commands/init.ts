import { existsSync, lstatSync, mkdirSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { LoopError } from "../../api/basics.js"
import { loopFilesIn } from "../../api/find.js"
import { closest, isLoopFile, printable, shellQuote } from "../../api/text.js"
import { detectTestCommand } from "../../checks/detect.js"
import { STARTER, TEMPLATES, type Template } from "../../templates/templates.js"
import { printJson, printLines, table } from "../view/text.js"

export async function run(dir = ".", options: { template?: string; json?: boolean }): Promise<number> {
  if (options.template === "list") return list(options.json)
  const template = options.template === undefined ? STARTER : templateOf(options.template)
  if (existsSync(dir) && !statSync(dir).isDirectory())
    throw new LoopError("not-a-folder", `${dir} is not a folder.`, "Name the project's folder.")
  const testCommand = existsSync(dir) ? detectTestCommand(dir) : undefined
  const files = Object.entries(template.files({ testCommand })).map(([name, text]) => ({ path: join(dir, name), text }))
  const paths = files.map(({ path }) => path)
  const taken = paths.find((path) => lstatSync(path, { throwIfNoEntry: false }))
  if (taken)
    throw new LoopError(
      "file-exists",
      `${taken} already exists, so nothing was written.`,
      "Edit it, or move it away first.",
    )
  for (const { path, text } of files) {
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text, { flag: "wx" })
  }
  const target = dir === "." && loopFilesIn(dir).length === 1 ? "" : ` ${shellQuote(paths.find(isLoopFile) ?? dir)}`
  const found = testCommand ? `The tests here run with \`${testCommand}\`.` : "No test command was found here."
  const next = `Adapt the lines marked EDIT, read it back with \`loop explain${target}\`, then \`loop run${target}\`.`
  if (options.json) printJson({ files: paths, testCommand: testCommand ?? null })
  else printLines([`Wrote ${paths.join(" and ")}. ${found}`, next].map(printable))
  return 0
}

function templateOf(typed: string): Template {
  const names = Object.keys(TEMPLATES)
  const name = typed
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, "-")
  const template = names.includes(name) ? TEMPLATES[name] : undefined
  if (template) return template
  const meant = closest(name, names) ?? names.find((known) => name && known.includes(name))
  const next = `${meant ? `Did you mean ${meant}? ` : ""}The templates are ${names.join(", ")}.`
  throw new LoopError("bad-flag", `There is no template "${typed}".`, next)
}

function list(json: boolean | undefined): number {
  const templates = Object.entries(TEMPLATES).map(([name, { summary }]) => ({ name, summary }))
  if (json) printJson(templates)
  else printLines(table(templates.map(({ name, summary }) => [name, summary])))
  return 0
}
