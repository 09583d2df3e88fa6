// Writing a first loop for a project, from a template.
import { existsSync, lstatSync, mkdirSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { detectTestCommand } from "../checks/detect.js"
import { detectServer } from "../checks/detect-server.js"
import { LoopError } from "../errors.js"
import { withProjectLines } from "../language/project-lines.js"
import { closest } from "../plan/suggest.js"
import { STARTER, TEMPLATES, type Template } from "../templates/templates.js"

/** Writes all the template's files into `dir`, or none if any of them exists. */
export async function init(
  dir: string,
  templateName: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<{ files: string[]; testCommand: string | null }> {
  const template = templateName === undefined ? STARTER : templateOf(templateName)
  if (existsSync(dir) && !statSync(dir).isDirectory())
    throw new LoopError("not-a-folder", `${dir} is not a folder.`, "Name the project's folder.")
  const testCommand = existsSync(dir) ? detectTestCommand(dir) : undefined
  const files = Object.entries(template.files({ testCommand, server: detectServer(dir) })).map(([name, text]) => ({
    path: join(dir, name),
    text,
  }))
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
    writeFileSync(path, testCommand && path.endsWith(".loop") ? await withProjectLines(text, dir, env) : text, {
      flag: "wx",
    })
  }
  return { files: paths, testCommand: testCommand ?? null }
}

export function listTemplates(): { name: string; summary: string }[] {
  return Object.entries(TEMPLATES).map(([name, { summary }]) => ({ name, summary }))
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
