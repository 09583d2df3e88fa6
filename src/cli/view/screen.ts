import { onSlowSteps, type SlowStep } from "../../api/steps.js"
import { isTerminal, printLines } from "./text.js"

/** Lines that scroll by, and on a terminal a footer under them that is redrawn. */
export interface Screen {
  print(lines: string[]): void
  /** Takes the footer away and holds back new lines, until the returned function is called. */
  pause(): () => void
  close(): void
}

const FRAME_MS = 100

/** No line of `footer` may be wider than the terminal. */
export function openScreen(footer: (frame: number, slow: SlowStep[]) => string[]): Screen {
  if (!isTerminal) return { print: printLines, pause: () => () => {}, close() {} }
  let drawn = 0
  let frame = 0
  let held: string[] | undefined
  let slow: SlowStep[] = []
  // The cursor rests at the footer's start, so that erasing it is right even after a resize has rewrapped it.
  const draw = (lines: string[], under: string[]): void => {
    const scrolled = lines.map((line) => `${line}\n`).join("")
    const back = under.length > 1 ? `\x1b[${under.length - 1}A` : ""
    process.stdout.write(`${drawn > 0 ? "\r\x1b[J" : ""}${scrolled}${under.join("\n")}${back}\r`)
    drawn = under.length
  }
  const print = (lines: string[]): void => {
    if (held) held.push(...lines)
    else draw(lines, footer(frame, slow))
  }
  const timer = setInterval(() => {
    frame++
    print([])
  }, FRAME_MS)
  const stopListening = onSlowSteps((steps) => {
    slow = steps
    // The timer does not fire while such a step is synchronous.
    if (steps.length > 0) print([])
  })
  return {
    print: (lines) => lines.length > 0 && print(lines),
    pause() {
      draw([], [])
      held = []
      return () => {
        const lines = held ?? []
        held = undefined
        draw(lines, [])
      }
    },
    close() {
      clearInterval(timer)
      stopListening()
      draw(held?.splice(0) ?? [], [])
    },
  }
}
