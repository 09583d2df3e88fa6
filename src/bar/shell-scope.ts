// The folder and the variables of a shell script at each of its commands, as far as its text tells.
import { posix } from "node:path"
import type { Command } from "../ecosystems/ecosystem.js"
import { pathFrom } from "../ecosystems/paths.js"
import { type SimpleCommand, simpleCommands } from "../process/shell-syntax.js"
import { parentOf } from "../workspace/names.js"

/** Stands for the top of the tree in a variable, which keeps its meaning after a `cd`. */
const TOP = "/\0"
const OWN_FOLDER = /\$\(dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE)[^()]*\)|\$\{(?:0|BASH_SOURCE(?:\[0\])?)%\/\*\}/g
const MAX_VALUE = 2000

export class ShellScope {
  /** Where the latest `cd` came from. */
  private before: string

  /** `script` is the file that holds the lines; empty for a check's own command. */
  constructor(
    public cwd: string,
    readonly script: string,
    private readonly values = new Map<string, string>(),
    private readonly exported = new Set<string>(),
  ) {
    this.before = cwd
  }

  /** For lines that this script has another shell run. */
  inner(cwd = this.cwd): ShellScope {
    return new ShellScope(cwd, this.script, new Map(this.values), new Set(this.exported))
  }

  commandOf({ words, written, assignments }: SimpleCommand): Command {
    const exported = [...this.exported].map((name) => [name, this.values.get(name) ?? ""] as const)
    const variables = [...exported, ...Object.entries(assignments)].map(([name, value]) => [name, this.expanded(value)])
    return {
      cwd: this.cwd,
      variables: Object.fromEntries(variables),
      words: words.flatMap((word, n) => {
        if (/^\$[@*]$/.test(word)) return []
        // An unquoted variable may hold a whole command.
        const isSplit = /^\$(\w+|\{.*\})$/.test(written[n] ?? "")
        return isSplit ? (simpleCommands(this.expanded(word))[0]?.words ?? []) : this.expanded(word)
      }),
    }
  }

  expanded(word: string): string {
    return this.filled(word).replace(/\/\0[^\s:]*/g, (path) => {
      const relative = posix.relative(`${TOP}/${this.cwd}`, path)
      return relative.startsWith("..") ? relative : `./${relative}`
    })
  }

  /** Takes in what a command changes for those after it. */
  pass({ words: [name, ...args], assignments, within, endsSubshell }: SimpleCommand): void {
    if (within === "substitution") return
    const declared = /^(export|local|readonly)$/.test(name ?? "") ? args.map((word) => word.split(/=(.*)/s, 2)) : []
    for (const [variable = "", value] of name === undefined ? Object.entries(assignments) : declared) {
      if (value !== undefined)
        this.values.set(variable, this.filled(value.replace(/^"(.*)"$/s, "$1")).slice(0, MAX_VALUE))
      if (name === "export") this.exported.add(variable)
    }
    const target = name === "cd" || name === "pushd" ? this.expanded(args.at(-1) ?? "$HOME") : undefined
    if (endsSubshell || name === "popd" || target === "-") this.cwd = this.before
    else if (target !== undefined && !target.includes("$"))
      [this.before, this.cwd] = [this.cwd, pathFrom(this.cwd, target) ?? this.cwd]
  }

  private filled(word: string): string {
    if (!word.includes("$") || word.length > MAX_VALUE) return word
    return word
      .replace(OWN_FOLDER, () => posix.join(TOP, parentOf(this.script)))
      .replace(/\$\(git rev-parse --show-toplevel\)/g, TOP)
      .replace(/\$\(pwd\)|\$\{?PWD\b\}?/g, () => posix.join(TOP, this.cwd))
      .replace(
        /\$(\w+)|\$\{(\w+)(?::?[-=]([^{}]*))?\}/g,
        (all, bare, braced, fallback) => this.values.get(bare ?? braced) ?? fallback ?? all,
      )
      .replace(
        /\$\((?:CDPATH= )?cd (?:-\S+ )?([^&;>()]+?)(?: *[\d&]?>[^()]*?)? *(?:&&|;) *pwd(?: -P)?\)/g,
        (_, folder) => folder.replaceAll('"', ""),
      )
  }
}
