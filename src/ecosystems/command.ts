// Reading the words of a command.
import { baseName } from "../workspace/names.js"
import type { Command } from "./ecosystem.js"

/** The program's name, without its folder or Windows's extension. */
export function programOf({ words }: Pick<Command, "words">): string {
  return baseName(words[0] ?? "").replace(/\.(exe|cmd|bat)$/, "")
}

/** The value of the first of these options, written as `--name value`, `--name=value` or, for one letter, `-Nvalue`. */
export function optionValue(words: string[], ...names: string[]): string | undefined {
  for (const [at, word] of words.entries()) {
    if (names.includes(word)) return words[at + 1]
    const name = names.find((each) => word.startsWith(each.length === 2 ? each : `${each}=`))
    if (name) return word.slice(name.length).replace(/^=/, "")
  }
  return undefined
}
