import type { VNode } from "preact"
import type { LoopRoles } from "../../api/roles.js"
import { capitalized } from "../../api/words.js"
import type { LoopView } from "../views.js"
import { Fold, Pending, Sentence } from "./pieces.js"
import { useLoaded } from "./source.js"
import { count } from "./words.js"

/** Which files are the bar and which the work, and why. Finding that out may read the whole tree, so it waits to be opened. */
export function RolesCard({ loop, open }: { loop: LoopView; open: boolean }): VNode {
  return (
    <section class="card folded">
      <Fold summary={<h2>Which files are the bar</h2>} open={open}>
        <Roles loop={loop} />
      </Fold>
    </section>
  )
}

function Roles({ loop }: { loop: LoopView }): VNode {
  const loaded = useLoaded<LoopRoles>(`loops/${loop.id}/roles`, `${loop.history} ${loop.standing}`)
  if (!loaded.data) return <Pending of={loaded} />
  const { recorded, roles, warning } = loaded.data
  return (
    <div class="evidence roles">
      <p class="small">
        {recorded ? "As the latest green was verified." : "As a run would take them now."}{" "}
        <Sentence text="`loop explain --json` lists every file." />
      </p>
      {warning && (
        <p>
          <Sentence text={warning} />
        </p>
      )}
      {roles.map(({ is, lead, files, reasons, others }) => (
        <div key={is}>
          <p>
            <strong>
              {capitalized(is)}, {count(files, "file")}.
            </strong>{" "}
            {lead}
          </p>
          <ul class="boxed">
            {[...reasons, ...(others ? [{ names: others, reason: "for other reasons" }] : [])].map(
              ({ names, reason }) => (
                <li key={names}>
                  <code>{names}</code>
                  <span class="small block">
                    <Sentence text={reason} />
                  </span>
                </li>
              ),
            )}
          </ul>
        </div>
      ))}
    </div>
  )
}
