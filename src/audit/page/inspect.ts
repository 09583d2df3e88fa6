// The entry of the script that runs inside the audited page.
import type { AuditView, ViewFinding } from "../report.js"
import { axeViolations } from "./accessibility.js"
import { smallControls } from "./controls.js"
import { cutOffLabels } from "./cut-off.js"
import { fontSizes } from "./font-sizes.js"
import { readLayout } from "./layout.js"
import { createNamer, type ElementFault } from "./naming.js"
import { overflow } from "./overflow.js"
import { repeatedValues } from "./repeated-values.js"

export { settle, state } from "./settle.js"

export interface PageInspection {
  findings: ViewFinding[]
  /** Of the whole page. */
  height: number
}

export async function inspect(view: AuditView, internals: unknown): Promise<PageInspection> {
  const layout = readLayout()
  const namer = createNamer()
  const name = (measure: ViewFinding["measure"], faults: ElementFault[]): ViewFinding[] =>
    faults.map(({ element, subject = "", detail, text }) => ({
      ...{ measure, subject, detail },
      element: typeof element === "string" ? element : namer.selector(element),
      text: namer.excerpt(text ?? (typeof element === "string" ? "" : element)),
    }))
  const findings = [
    name("font-sizes", fontSizes(layout)),
    name("small-controls", view.input === "touch" ? smallControls(layout) : []),
    name("repeated-values", repeatedValues(layout, namer)),
    name("overflow", overflow(layout, view)),
    name("cut-off", cutOffLabels(layout)),
    name("axe", await axeViolations(internals)),
  ].flat()
  return { findings, height: Math.max(innerHeight, document.scrollingElement?.scrollHeight ?? 0) }
}
