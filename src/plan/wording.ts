// Pieces of sentences that several messages share.

export function all(items: string[]): string {
  return new Intl.ListFormat("en-GB").format(items)
}

/** "a, b, c and 4 more". */
export function listed(names: string[], most = 5): string {
  return `${names.slice(0, most).join(", ")}${names.length > most ? ` and ${names.length - most} more` : ""}`
}

export function firstLine(text: string): string {
  return text.split("\n", 1)[0] ?? ""
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`
}

export function dollars(usd: number): string {
  return `$${Number.isInteger(usd) || Number(usd.toFixed(2)) !== usd ? usd : usd.toFixed(2)}`
}

/** A sentence about a list, or none for an empty one. */
export function about(sentence: (list: string) => string): (items: string[]) => string[] {
  return (items) => (items.length > 0 ? [sentence(all(items))] : [])
}

/** "3 files, +12 −4". */
export function diffstat(files: { added?: number; removed?: number }[]): string {
  const sum = (key: "added" | "removed"): number => files.reduce((total, file) => total + (file[key] ?? 0), 0)
  return `${plural(files.length, "file")}, +${sum("added")} −${sum("removed")}`
}

/** "round 2", "rounds 1, 3 to 5". They come in rising order. */
export function roundsText(rounds: number[]): string {
  const spans = rounds.flatMap((first, n) => {
    if (rounds[n - 1] === first - 1) return []
    const last = rounds.slice(n).findLast((round, after) => round === first + after)
    return last === first ? `${first}` : `${first} to ${last}`
  })
  return `${rounds.length === 1 ? "round" : "rounds"} ${spans.join(", ")}`
}
