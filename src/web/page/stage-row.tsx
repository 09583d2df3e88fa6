// One part or item, with what a person can do about it from the page of the whole.
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import type { LoopView, Stage } from "../views.js"
import { ActionButton, useAction } from "./action.js"
import { Row } from "./list.js"
import { Badge, Command, Fold, Problem, Prose } from "./pieces.js"
import { Link } from "./route.js"
import { bundle } from "./source.js"
import { count, stateBadge } from "./words.js"

interface StageRowProps {
  loop: LoopView
  stage: Stage
  onAction?(): void
}

export function StageRow({ loop, stage, onAction }: StageRowProps): VNode {
  const { name, path, standing, parked } = stage
  const [writing, setWriting] = useState(false)
  const { act, busy, error } = useAction(loop.id)
  const loops = loopsIn(stage)
  // In a group, a person deals with the first loop that is not met, or else with the last.
  const target = (loops.find((one) => one.standing !== "met") ?? loops.at(-1))?.row?.id
  const retry = (): void => {
    onAction?.()
    void act("retry", { part: path })
  }
  const isOurs = stage.kind === "verify" || stage.kind === "merge"
  return (
    <div class="stage">
      <Summary stage={stage} />
      <div class="buttons">
        {!bundle && standing === "waiting" && target && (
          <Link class="button" to={{ id: target }}>
            Answer
          </Link>
        )}
        {!bundle && parked && standing !== "waiting" && !isDue(stage) && (
          <ActionButton label={`Retry ${name}`} disabled={busy} onPress={retry}>
            Retry
          </ActionButton>
        )}
        {!bundle && standing === "met" && target && !isOurs && (
          <button
            type="button"
            aria-label={`${writing ? "Cancel the follow-up to" : "Follow up"} ${name}`}
            onClick={() => setWriting(!writing)}
          >
            {writing ? "Cancel" : "Follow up"}
          </button>
        )}
      </div>
      <div class="stage-more">
        <Problem text={error} />
        <Prospect loop={loop} stage={stage} />
        {writing && target && <FollowUp {...{ id: target, name, onAction }} onSent={() => setWriting(false)} />}
      </div>
    </div>
  )
}

/** A parked part that a run is to take up. */
function isDue({ parked, standing }: Stage): boolean {
  return parked !== undefined && (parked.retry || standing === "answered")
}

function loopsIn(stage: Stage): Stage[] {
  return stage.row ? [stage] : (stage.stages ?? []).flatMap(loopsIn)
}

function Summary({ stage }: { stage: Stage }): VNode {
  const { name, standing, row, skippedFor } = stage
  const needs = skippedFor && `It needs “${skippedFor.split(" › ").at(-1)}”.`
  if (row) {
    const goal = row.goal === name ? "" : row.goal
    return <Row row={{ ...row, title: name, root: "", goal, detail: needs ?? row.detail }} />
  }
  const loops = loopsIn(stage)
  return (
    <div>
      <div class="row">
        <Badge of={stateBadge(standing)} />
        <span class="row-name">{name}</span>
        {needs && (
          <span class="row-text" title={needs}>
            {needs}
          </span>
        )}
      </div>
      {loops.length > 0 && (
        <Fold summary={<span class="small">{count(loops.length, "part")}</span>}>
          {loops.map((inner) => (
            <Summary key={inner.path} stage={inner} />
          ))}
        </Fold>
      )}
    </div>
  )
}

/** What is to become of a part that the run is not at. */
function Prospect({ loop, stage }: StageRowProps): VNode | null {
  const { parked } = stage
  const paths = loopsIn(stage).map(({ path }) => path)
  const followUps = loop.followUps.filter(({ waits, part }) => waits && part !== undefined && paths.includes(part))
  if (isDue(stage) || followUps.length > 0) {
    return (
      <div role="status" class="part">
        {followUps.map(({ text }, n) => (
          <blockquote key={n}>
            <Prose text={text} />
          </blockquote>
        ))}
        <p class="small">{loop.running ? "The run that is under way takes it up." : "The next run takes it up."}</p>
        {loop.resume && <Command text={loop.resume} />}
      </div>
    )
  }
  if (!parked) return null
  return <p class="small">Parked. {parked.saved && "Its work is saved, and comes back when it is taken up."}</p>
}

function FollowUp(props: { id: string; name: string; onAction?(): void; onSent(): void }): VNode {
  const [text, setText] = useState("")
  const { act, busy, error } = useAction(props.id)
  const send = async (): Promise<void> => {
    props.onAction?.()
    if (await act("notes", { text, question: null })) props.onSent()
  }
  return (
    <>
      <div class="reply">
        <textarea
          aria-label={`Correction to ${props.name}`}
          placeholder="What should change?"
          rows={1}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <ActionButton class="primary" disabled={busy || !text.trim()} onPress={send}>
          Send follow-up
        </ActionButton>
      </div>
      <Problem text={error} />
    </>
  )
}
