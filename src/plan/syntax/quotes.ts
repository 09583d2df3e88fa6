// The first of each family is the straight mark; the others are what editors and word processors put in its place.
const FAMILIES = ['"“”„', "'‘’", "`"]

const FAMILY_OF = new Map(FAMILIES.flatMap((marks) => [...marks].map((mark) => [mark, marks] as const)))

export interface Quoted {
  value: string
  /** Just past the closing mark. */
  end: number
}

export function isQuoteMark(char: string | undefined): boolean {
  return marksOf(char) !== undefined
}

/**
 * The string that opens at `start`, or undefined if none does or it is never closed.
 * People leave inner quotes unescaped, as in "grep "a b" src", so a mark that starts a word opens an inner pair.
 */
export function readQuoted(text: string, start: number): Quoted | undefined {
  const marks = marksOf(text[start])
  if (!marks) return undefined
  const straight = marks.charAt(0)
  let nextStraight = text[start] === straight ? start : -1
  let value = ""
  let inner = false
  for (let at = start + 1; at < text.length; at++) {
    const char = text.charAt(at)
    if (char === "\\" && marks.includes(text[at + 1] ?? " ")) {
      value += straight
      at++
      continue
    }
    if (marks.includes(char) && !isApostrophe(text, at)) {
      if (nextStraight >= 0 && nextStraight < at) nextStraight = text.indexOf(straight, at)
      // Between straight marks a curly one is text, unless nothing else would close the string.
      const isText = char !== straight && nextStraight >= 0 && !startsWord(text, nextStraight)
      if (!isText && !inner && !startsWord(text, at)) return { value, end: at + 1 }
      if (!isText) inner = !inner
    }
    value += char
  }
  return undefined
}

/** The offsets in free text that lie outside strings. A mark that is never closed is an ordinary character. */
export function* outsideQuotes(text: string, from: number): Generator<number> {
  const unclosed = new Set<string>()
  for (let at = from; at < text.length; at++) {
    const marks = marksOf(text[at])
    if (marks && !unclosed.has(marks) && (at === from || /[\s=(,:]/.test(text.charAt(at - 1)))) {
      const quoted = readQuoted(text, at)
      if (quoted) {
        at = quoted.end - 1
        continue
      }
      unclosed.add(marks)
    }
    yield at
  }
}

/** Takes the quotes off a text that is one string from end to end. */
export function unquote(text: string): string {
  const quoted = readQuoted(text, 0)
  return quoted?.end === text.length ? quoted.value : text
}

function marksOf(char: string | undefined): string | undefined {
  return FAMILY_OF.get(char ?? "")
}

function startsWord(text: string, at: number): boolean {
  const next = text[at + 1] ?? " "
  if (/[\s=(]/.test(text.charAt(at - 1))) return !/[\s,:]/.test(next)
  return /[\w$]/.test(next)
}

function isApostrophe(text: string, at: number): boolean {
  return /^\w['’]\w$/.test(text.slice(at - 1, at + 2))
}
