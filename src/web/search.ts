// What a search of the list matches. The page searches the rows that it has, and the server the texts that those cut short.
import { stateBadge } from "./page/words.js"
import type { LoopRow } from "./views.js"

/** Letters that are typed without their stroke or as two, and that Unicode does not take apart. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ς: "σ" }
const SPECIAL = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g")

/** Without case and accents. */
export function folded(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(SPECIAL, (letter) => PLAIN[letter] ?? letter)
}

/** Whether a loop has every word of `search`. `uncut` is folded text of its own that its row has no room for. */
export function matcherFor(search: string): (row: LoopRow, uncut?: string) => boolean {
  const words = folded(search).split(/\s+/).filter(Boolean)
  return (row, uncut = "") => {
    const text = folded([row.title, row.goal, row.root, row.id, stateBadge(row.standing)[0]].join("\n"))
    return words.every((word) => text.includes(word) || uncut.includes(word))
  }
}
