import { loopFilesIn } from "../../api/find.js"
import { init, listTemplates } from "../../api/init.js"
import { isLoopFile, printable, shellQuote } from "../../api/text.js"
import { printJson, printLines, table } from "../view/text.js"

export async function run(dir = ".", options: { template?: string; json?: boolean }): Promise<number> {
  if (options.template === "list") return list(options.json)
  const { files: paths, testCommand } = await init(dir, options.template, process.env)
  const target = dir === "." && loopFilesIn(dir).length === 1 ? "" : ` ${shellQuote(paths.find(isLoopFile) ?? dir)}`
  const found = testCommand ? `The tests here run with \`${testCommand}\`.` : "No test command was found here."
  const next = `Adapt the lines marked EDIT, read it back with \`loop explain${target}\`, then \`loop run${target}\`.`
  if (options.json) printJson({ files: paths, testCommand })
  else printLines([`Wrote ${paths.join(" and ")}. ${found}`, next].map(printable))
  return 0
}

function list(json: boolean | undefined): number {
  const templates = listTemplates()
  if (json) printJson(templates)
  else printLines(table(templates.map(({ name, summary }) => [name, summary])))
  return 0
}
