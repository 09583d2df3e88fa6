// Putting parts of a file back as they were, while the rest keeps the worker's text.

/** A span of a file, such as an element, a command or an item. Its key finds the same span in another version. */
export interface Piece<P> {
  key: string
  from: number
  to: number
  text: string
  /** The pieces inside it, and where one goes that has none to follow. */
  inside?: Pieces<P>
}

export interface Pieces<P> {
  pieces: P[]
  start: number
}

export interface TextEdit {
  from: number
  to: number
  text: string
}

/**
 * Gives the text that is to stand for a piece. `was` is absent for a new piece, and `is` for one that is gone.
 * Undefined leaves it as it is now, and goes on to the pieces inside it.
 */
export type Choice<P> = (was: P | undefined, is: P | undefined) => string | undefined

export function editsFor<P extends Piece<P>>(original: P[], now: Pieces<P>, choose: Choice<P>): TextEdit[] {
  const twins = pair(original, now.pieces)
  const originals = new Map(Array.from(twins, ([was, is]) => [is, was]))
  const edits: TextEdit[] = []
  let after = now.start
  for (const was of original) {
    after = twins.get(was)?.to ?? after
    const text = twins.has(was) ? undefined : choose(was, undefined)
    if (text) edits.push({ from: after, to: after, text: `\n${text}\n` })
  }
  for (const is of now.pieces) {
    const was = originals.get(is)
    const text = choose(was, is)
    if (text === undefined && is.inside) edits.push(...editsFor(was?.inside?.pieces ?? [], is.inside, choose))
    else if (text !== undefined && text !== is.text) edits.push({ from: is.from, to: is.to, text })
  }
  return edits
}

/** An edit that lies inside another is left out. */
export function edited(text: string, edits: TextEdit[]): string {
  let [result, at] = ["", 0]
  for (const edit of edits.toSorted((a, b) => a.from - b.from || Number(a.to > a.from) - Number(b.to > b.from))) {
    if (edit.from < at) continue
    result += text.slice(at, edit.from) + edit.text
    at = edit.to
  }
  return result + text.slice(at)
}

/** The pieces at every depth, outer ones first. */
export function flattened<P extends Piece<P>>(pieces: P[] = []): P[] {
  return pieces.flatMap((piece) => [piece, ...flattened(piece.inside?.pieces)])
}

/** The original's text, or the present one if they differ only in white space. Empty for a new piece. */
export function asItWas(was: { text: string } | undefined, is: { text: string } | undefined): string {
  return was && is && squeezed(was.text) === squeezed(is.text) ? is.text : (was?.text ?? "")
}

/** Without the white space that lies outside strings. */
export function squeezed(text: string): string {
  return text.replace(/("(?:[^"\\\n]|\\.)*")|\s+/g, "$1")
}

/** Where a key repeats, equal texts are paired first, so that one insertion does not shift all that follow. */
function pair<P extends Piece<P>>(original: P[], now: P[]): Map<P, P> {
  const twins = new Map<P, P>()
  for (const keyOf of [(piece: P) => `${piece.key}\0${piece.text}`, (piece: P) => piece.key]) {
    const taken = new Set(twins.values())
    const free = new Map<string, P[]>()
    for (const is of now.toReversed())
      if (!taken.has(is)) (free.get(keyOf(is)) ?? free.set(keyOf(is), []).get(keyOf(is)))?.push(is)
    for (const was of original) {
      const is = twins.has(was) ? undefined : free.get(keyOf(was))?.pop()
      if (is) twins.set(was, is)
    }
  }
  return twins
}
