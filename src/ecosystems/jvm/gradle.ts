// Gradle's scripts, in Groovy or Kotlin, as nested statements. They are programs, so only what they spell out is seen.
import { parentOf } from "../../workspace/names.js"
import type { BarPartRestorer, Trees } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { asItWas, edited, editsFor, flattened, type Piece, type Pieces, squeezed } from "../pieces.js"

export interface Statement extends Piece<Statement> {
  /** What comes before its block, or all of it. */
  head: string
}

const TOKEN =
  /\/\/.*|\/\*[\s\S]*?\*\/|"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\n(?!\s*\.)|\w+|\S/g
const DEPENDENCY =
  /^\w*([iI]mplementation|[aA]pi|Only|[cC]ompile|[rR]untime|Processor|Dependencies)\b|^(kapt|ksp|classpath)/
const CHECKING =
  /\b(tests?|testing|check|\w*Test\w*|test[A-Z]\w*|jacoco\w*|checkstyle\w*|pmd\w*|spotbugs\w*|detekt\w*|ktlint\w*|startParameter|taskGraph)\b/
const DISABLES =
  /\b(enabled|isEnabled|setEnabled|onlyIf|\w*[iI]gnoreFailures|exclude\w*|filter|actions|dryRun|\w*[eE]nableAssertions|excludedTaskNames)\b/

export function readGradle(text: string): Pieces<Statement> {
  const tokens = [...text.matchAll(TOKEN)].filter(([token]) => !/^\/[/*]/.test(token)).reverse()
  const block = (start: number, depth: number): Pieces<Statement> & { end: number } => {
    const pieces: Statement[] = []
    let [from, to, brackets] = [-1, start, 0]
    let body: { at: number; inside: Pieces<Statement> } | undefined
    const finish = (): void => {
      const head = text.slice(from, body?.at ?? to).trim()
      if (from >= 0)
        pieces.push({
          key: squeezed(head.replaceAll("'", '"')),
          head,
          from,
          to,
          text: text.slice(from, to),
          inside: body?.inside,
        })
      ;[from, body] = [-1, undefined]
    }
    for (let match = tokens.pop(); match; match = tokens.pop()) {
      const [token, at] = [match[0], match.index]
      if (token === "}" && depth > 0) {
        finish()
        return { pieces, start, end: at + 1 }
      }
      if (token === "\n" || token === ";") {
        if (brackets <= 0 && !/[,=+]/.test(text[to - 1] ?? "")) finish()
        continue
      }
      if (from < 0) from = at
      to = at + token.length
      brackets += "([".includes(token) ? 1 : ")]".includes(token) ? -1 : 0
      if (token !== "{" || depth > 100) continue
      const inside = block(to, depth + 1)
      body ??= { at, inside }
      to = inside.end
    }
    finish()
    return { pieces, start, end: text.length }
  }
  return block(0, 0)
}

export function gradleRestorer(path: string, trees: Trees): BarPartRestorer {
  const exists = (project: string): boolean =>
    trees.now.under(pathFrom(parentOf(path), project.replace(/^:/, "").replaceAll(":", "/")) ?? "\0").length > 0
  return (original, now) => {
    const isNeeded = (statement: Statement): boolean =>
      isBar(statement) || (/^test/.test(statement.head) && DEPENDENCY.test(statement.head))
    const edits = editsFor(readGradle(original).pieces, readGradle(now), (was, is) => {
      const statement = (was ?? is) as Statement
      if (was && !is && /^include\b/.test(was.head)) {
        const dropped = quotedIn(was.head).filter((project) => exists(project) && !quotedIn(now).includes(project))
        return dropped.map((project) => `include("${project}")`).join("\n")
      }
      // A new task of tests, or the settings of a new project, may stay as long as they switch nothing off.
      const isAddition = !was && (!original || /\b(register|registering|create|task)\b/.test(statement.head))
      if (isBar(statement)) return isAddition && !DISABLES.test(statement.text) ? statement.text : asItWas(was, is)
      if (
        !was &&
        !statement.inside &&
        /\b(is|set)?([eE]nabled|[iI]gnoreFailures)\b|\bonlyIf\b/.test(statement.head) &&
        /\b(it|task|tasks)\b/.test(statement.head)
      )
        return ""
      if (
        !was &&
        /^tasks\.(all|configureEach|each|forEach|whenTaskAdded|matching)\b/.test(statement.head) &&
        DISABLES.test(statement.text)
      )
        return ""
      return was && !is && flattened([was]).some(isNeeded) ? was.text : undefined
    })
    return edited(now, edits)
  }
}

export function quotedIn(text: string): string[] {
  return Array.from(text.matchAll(/["']([^"'\n]+)["']/g), ([, value = ""]) => value)
}

function isBar({ head }: Statement): boolean {
  return (
    CHECKING.test(head) &&
    !DEPENDENCY.test(head) &&
    !/^(include|import|id|rootProject|description|group|project)\b/.test(head)
  )
}
