const HEAD_CHARS = 300_000
const TAIL_CHARS = 700_000
/** Smaller blocks are joined, so that there are never many to shift. */
const PIECE_CHARS = 16_384

/**
 * The first and the last lines of a check's output, about a million characters in all, for a person to read.
 * The tail is kept in pieces: one string of this size would be copied at each cut, and a flood would leave 60 MB of garbage.
 */
export class LongOutput {
  cutChars = 0
  private head = ""
  private readonly tail: string[] = []
  private tailChars = 0

  /** Takes whole lines. */
  add(block: string): void {
    if (this.head.length < HEAD_CHARS) {
      this.head += block
      return
    }
    const { tail } = this
    tail.push(((tail.at(-1)?.length ?? PIECE_CHARS) < PIECE_CHARS ? tail.pop() : "") + block)
    this.tailChars += block.length
    while (this.tailChars - (tail[0]?.length ?? 0) >= TAIL_CHARS) {
      const { length } = tail.shift() ?? ""
      this.tailChars -= length
      this.cutChars += length
    }
  }

  toString(): string {
    return this.head + (this.cutChars > 0 ? `[… ${this.cutChars} characters cut …]\n` : "") + this.tail.join("")
  }
}
