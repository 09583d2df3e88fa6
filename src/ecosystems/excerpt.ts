// Boils what a runner printed about one failure down to a message and a place.

const MAX_KEPT_LINES = 200
const MAX_LINES = 12
export const MAX_MESSAGE_CHARS = 800
/** A stack frame of Node, the JVM or Rust. */
const FRAME =
  /^\s*(at .*(:\d+|\))( \{)?$|❯ .*:\d+:\d+$|\d+: \S+::|stack backtrace:$|\.\.\. \d+ more$)|^ *note: .*RUST_BACKTRACE/
const PLACE = /(?<=^|[\s('"])(?:file:\/\/)?((?:[A-Z]:)?[^\s('":]+\.[a-z]\w*:\d+(?::\d+)?)/
const FOREIGN =
  /node_modules|site-packages|\/lib\/python\d|\/rustc\/|\.cargo\/|\bat (org\.(junit|opentest4j|assertj|hamcrest|testng)|junit|java|jdk)\./

/** The lines that are about one failure. A reader may go on adding to it after it has handed it over. */
export class Excerpt {
  private readonly lines: string[] = []

  /** @param place Where the runner says that it is. Otherwise that is the first of the project's files in the text. */
  constructor(
    text = "",
    public place?: string,
  ) {
    for (const line of text.split("\n", MAX_KEPT_LINES)) this.add(line)
  }

  add(line: string): void {
    // A clone, since a slice would keep its whole block of output alive.
    if (this.lines.length < MAX_KEPT_LINES && line.trim()) this.lines.push(structuredClone(line))
  }

  /** @param clean Is applied before any cut, which could otherwise leave half a secret. */
  read(clean: (text: string) => string): { message: string; place?: string } {
    const lines = clean(this.lines.join("\n"))
      .split("\n")
      .map((line) => line.slice(0, MAX_MESSAGE_CHARS).trimEnd())
    const own = lines.map((line) => !FOREIGN.test(line) && PLACE.exec(line)?.[1]).find(Boolean)
    const place = (this.place ? clean(this.place) : own || "").replace(/^(file:\/\/)?\.[\\/]/, "")
    // What follows a stack is seldom more than a dump of the error's fields.
    const stack = lines.findIndex((line, at) => at > 0 && FRAME.test(line))
    const said = lines.slice(0, stack < 0 ? MAX_LINES : Math.min(stack, MAX_LINES))
    const indent = Math.min(...said.map((line) => line.length - line.trimStart().length))
    const message = said.map((line) => line.slice(indent)).join("\n")
    return { message: message.slice(0, MAX_MESSAGE_CHARS), ...(place && { place }) }
  }
}
