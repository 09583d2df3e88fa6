// What runs destroyed or set aside. Only a command brings it back, since that writes to the work tree.
import type { VNode } from "preact"
import type { LoopSaves } from "../../api/saves.js"
import { Card, Command, Fold, Prose, useFirst } from "./pieces.js"
import { bundle } from "./source.js"

const FIRST_SAVES = 5

/** What is still missing. */
export function Losses({ saves }: { saves: LoopSaves }): VNode | null {
  const [shown, more] = useFirst(
    saves.destroyed.filter(({ restored }) => !restored),
    FIRST_SAVES,
  )
  if (shown.length === 0) return null
  return (
    <Card title="A run destroyed what was there before it" class="notice bad losses">
      {shown.map(({ lost, command }) => (
        <div key={command} class="part">
          <Prose text={namesOf(lost)} />
          <Saved text="It is saved. This brings it back, and leaves the rest of the work as it is." command={command} />
        </div>
      ))}
      {more}
    </Card>
  )
}

export function SavesCard({ saves, open }: { saves: LoopSaves; open: boolean }): VNode | null {
  const { start, destroyed, rolledBack } = saves
  const [rounds, more] = useFirst(rolledBack.toReversed(), FIRST_SAVES)
  const restored = destroyed.flatMap(({ lost, restored }) => (restored ? lost : []))
  if (!start && rounds.length === 0) return null
  return (
    <section class="card folded saves">
      <Fold summary={<h2>What is saved</h2>} open={open}>
        <div class="part">
          {start && <Saved text="All that was there before the first run, ignored files included" command={start} />}
          {rounds.map(({ round, command }, n) => (
            <Saved key={n} text={`The work that was rolled back after round ${round}`} command={command} />
          ))}
          {more}
          {restored.length > 0 && (
            <div>
              <p>Destroyed by a run, and since restored</p>
              <Prose text={namesOf(restored)} />
            </div>
          )}
          {destroyed.length === 0 && <p class="small">No run has destroyed anything that was saved.</p>}
        </div>
      </Fold>
    </section>
  )
}

function Saved({ text, command }: { text: string; command: string }): VNode {
  return (
    <div>
      <p>{text}</p>
      {!bundle && <Command text={command} />}
    </div>
  )
}

function namesOf(lost: LoopSaves["destroyed"][number]["lost"]): string {
  return lost.map(({ what, how }) => `${what} (${how})`).join("\n")
}
