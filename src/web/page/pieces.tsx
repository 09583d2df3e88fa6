import type { ComponentChildren, VNode } from "preact"
import { useState } from "preact/hooks"
import type { BarLine } from "../../api/types.js"
import { useKept } from "./place.js"
import type { Loaded } from "./source.js"
import type { Tone } from "./words.js"

const MARKS: Record<BarLine["status"], [label: string, tone: Tone, path: string]> = {
  passed: ["Passed", "good", "M6 10.5l2.7 2.7L14 7.5"],
  failed: ["Failed", "bad", "M7 7l6 6M13 7l-6 6"],
  unknown: ["Could not tell", "ask", "M6.5 10h7"],
  open: ["Not asked yet", "idle", ""],
}
const MORE_ITEMS = 100
const FOLD = { chars: 700, lines: 10 }

export function Badge({ of: [label, tone] }: { of: [string, Tone] }): VNode {
  return <span class={`badge ${tone}`}>{label}</span>
}

export function Mark({ status }: { status: BarLine["status"] }): VNode {
  const [label, tone, path] = MARKS[status]
  return (
    <svg class={`mark ${tone}`} viewBox="0 0 20 20" role="img" aria-label={label}>
      <circle cx="10" cy="10" r="9" />
      <path d={path} />
    </svg>
  )
}

export function Card(props: { title: string; class?: string; children: ComponentChildren }): VNode {
  return (
    <section class={`card ${props.class ?? ""}`}>
      <h2>{props.title}</h2>
      {props.children}
    </section>
  )
}

/** Somebody's words, as they were written. Long ones are folded. */
export function Prose({ text }: { text: string }): VNode {
  const [open, setOpen] = useState(false)
  const start = text.slice(0, FOLD.chars).split("\n").slice(0, FOLD.lines).join("\n")
  const folds = start.length < text.length - 100
  return (
    <div>
      <p class="prose">{folds && !open ? `${start}…` : text}</p>
      {folds && (
        <button type="button" class="plain" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  )
}

/** Our own sentences, which put commands between backticks. */
export function Sentence({ text }: { text: string }): VNode {
  return <>{text.split("`").map((part, n) => (n % 2 ? <code key={part}>{part}</code> : part))}</>
}

/** Renders its content only once it is opened, since there may be thousands. */
export function Fold(props: { summary: ComponentChildren; open?: boolean; children: ComponentChildren }): VNode {
  const [open, setOpen] = useState(props.open ?? false)
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && props.children}
    </details>
  )
}

/** The first items of a list that may hold thousands, and the button that adds more. With a `name`, Back finds as many. */
export function useFirst<T>(items: T[], first: number, name?: string): [shown: T[], more: VNode | false] {
  const [most, setMost] = useKept(name, first)
  const more = items.length > most && (
    <button type="button" class="plain" onClick={() => setMost(most + MORE_ITEMS)}>
      Show {Math.min(MORE_ITEMS, items.length - most)} more
    </button>
  )
  return [items.slice(0, most), more]
}

export function Problem({ text }: { text?: string }): VNode | null {
  return text ? (
    <p class="problem" role="alert">
      <Sentence text={text} />
    </p>
  ) : null
}

export function Pending({ of }: { of: Loaded<unknown> }): VNode {
  if (of.error) return <Problem text={of.error} />
  return (
    <p class="empty" aria-busy="true">
      Loading…
    </p>
  )
}

export function Command({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState(false)
  return (
    <div class="command">
      <code>{text}</code>
      <button type="button" onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}>
        {copied ? "Copied" : "Copy"}
      </button>
    </div>
  )
}
