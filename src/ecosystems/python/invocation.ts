// A command line that starts Python, or a program written in it.
import { baseName } from "../../workspace/names.js"
import type { Command } from "../ecosystem.js"

export interface Invocation extends Omit<Command, "words"> {
  /** The same for `pytest`, `.venv/bin/pytest` and `python -m pytest`. For a script it is the path as written. */
  program: string
  startedAs: "command" | "module" | "script"
  args: string[]
}

export function invocationOf({ words, cwd, variables }: Command): Invocation {
  const [first = "", ...rest] = words
  const name = baseName(first).replace(/\.exe$/, "")
  const started = (startedAs: Invocation["startedAs"], [program = "", ...args]: string[]): Invocation => ({
    program,
    startedAs,
    args,
    cwd,
    variables,
  })
  if (name.endsWith(".py")) return started("script", words)
  if (!/^((python|pypy)[\d.]*|py|\$\{?PYTHON\w*(:?-\w+)?\}?)$/.test(name))
    return started("command", [name.replace(/^py\.?test(-3)?$/, "pytest"), ...rest])
  const at = rest.findIndex(
    (word, n) => /^-[a-zA-Z]*[mc]|^[^-]/.test(word.replace(/^-[WX].*/, "-")) && !/^-[WX]$/.test(rest[n - 1] ?? ""),
  )
  const [, option, attached] = /^-[a-zA-Z]*?([mc])(.*)/s.exec(rest[at] ?? "") ?? []
  if (at < 0 || option === "c") return started("command", [])
  if (!option) return started("script", rest.slice(at))
  return started("module", [...(attached ? [attached] : []), ...rest.slice(at + 1)])
}

/** The values given to any of these options, as `-p x`, `-px` or `--plugin=x`. */
export function valuesOf(args: string[], ...options: string[]): string[] {
  return args.flatMap((word, n) => {
    if (options.includes(word)) return args[n + 1] ?? []
    const lead = options
      .map((each) => (each.startsWith("--") ? `${each}=` : each))
      .find((each) => word.startsWith(each))
    return lead ? word.slice(lead.length) : []
  })
}

/** The words that are neither options nor the values of those that `takesValue` matches. */
export function operandsOf(args: string[], takesValue: RegExp): string[] {
  return args.filter((word, n) => !word.startsWith("-") && !takesValue.test(args[n - 1] ?? ""))
}
