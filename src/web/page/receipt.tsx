import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import type { LoopReceipt, Receipt } from "../../api/types.js"
import type { LoopView } from "../views.js"
import { Line } from "./evidence.js"
import { Badge, Fold, Pending, useFirst } from "./pieces.js"
import { bundle, useLoaded } from "./source.js"
import { count } from "./words.js"

const LISTED_FILES = 10
const FIRST_PARTS = 20

/** What was verified, and whether the files are still those. */
export function ReceiptCard({ loop }: { loop: LoopView }): VNode {
  const [returns, setReturns] = useState(0)
  useEffect(() => {
    // Whoever comes back to this window may have edited the files meanwhile.
    const onFocus = (): void => setReturns((before) => before + 1)
    addEventListener("focus", onFocus)
    return () => removeEventListener("focus", onFocus)
  }, [])
  const loaded = useLoaded<Receipt>(`loops/${loop.id}/receipt`, `${loop.updatedAt} ${returns}`)
  const receipt = loaded.data
  const [parts, more] = useFirst(receipt?.loops ?? [], FIRST_PARTS)
  if (!receipt) return <Pending of={loaded} />
  const { valid, problem, differences, tree, commit, bar, approvals } = receipt
  const facts = Object.entries({ Tree: tree, Commit: commit, Bar: bar }).filter(([, hash]) => hash)
  const changed = differences.slice(0, LISTED_FILES).map(({ path }) => path)
  return (
    <section class={`card notice ${valid ? "good" : "bad"}`}>
      <div class="title">
        <h2>Receipt</h2>
        <Badge of={valid ? ["Verified", "good"] : ["No longer holds", "bad"]} />
      </div>
      <p>
        {problem ?? `The files ${bundle ? "at export were" : "are"} exactly those that met the bar.`}{" "}
        <code>{changed.join(", ")}</code>
        {differences.length > LISTED_FILES && ` and ${count(differences.length - LISTED_FILES, "other")}`}
      </p>
      <Fold summary="What was verified">
        <div class="evidence">
          {parts.map((part) => (
            <div key={part.name}>
              <h3>{part.name}</h3>
              <Proof part={part} tree={tree} />
            </div>
          ))}
          {more}
          {approvals.map(({ question, text }) => (
            <Line key={question} mark="passed" text={`Approved: ${question}`} note={text} />
          ))}
          <dl class="pairs small">
            {facts.map(([name, hash]) => [
              <dt key={name}>{name}</dt>,
              <dd key={hash}>
                <code>{hash}</code>
              </dd>,
            ])}
          </dl>
        </div>
      </Fold>
    </section>
  )
}

function Proof({ part, tree }: { part: LoopReceipt; tree?: string }): VNode {
  const on = (seen: string): string => (seen === tree ? "" : " (on an earlier tree)")
  const lines: Parameters<typeof Line>[0][] = [
    ...part.checks.map(({ check, status, summary }) => ({
      mark: status === "not run" ? ("unknown" as const) : status,
      text: check ?? "an unseen check",
      note: summary,
    })),
    ...part.votes.map(({ judge, ballot, vote, tree }) => ({
      mark: vote ? passedIf(vote.ok) : ("unknown" as const),
      text: `${judge} on: ${ballot}${on(tree)}`,
      note: vote?.reason,
    })),
    ...part.rulings.map(({ allowed, by, subject, reason }) => ({
      mark: passedIf(allowed),
      text: `Ruled on by ${by === "person" ? "a person" : "the judges"}: ${subject}`,
      note: reason,
    })),
    ...part.approvals.map(({ question, text }) => ({
      mark: passedIf(true),
      text: `Approved: ${question}`,
      note: text,
    })),
    ...(part.greenBeforeWork ? [{ mark: "unknown" as const, text: "The checks already passed before any work." }] : []),
    ...part.ignoredChanges.map((path) => ({ mark: "unknown" as const, text: `An ignored file changed: ${path}` })),
  ]
  return (
    <ul class="boxed">
      {lines.map((line) => (
        <li key={line.text}>
          <Line {...line} />
        </li>
      ))}
    </ul>
  )
}

function passedIf(ok: boolean): "passed" | "failed" {
  return ok ? "passed" : "failed"
}
