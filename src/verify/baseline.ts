// The baseline's files in a copy, for checks that compare the work with what was there before it.
import type { Recipe } from "./copy.js"
import { departuresOf, keepsBuiltFiles } from "./departures.js"
import type { Inspection } from "./inspection.js"

/**
 * A copy of `from` with nothing that the work has built or left in ignored places, or the old sources would run the
 * new code. Installed packages stay. It is made ready by `set up with`, or else by the project's own build.
 */
export async function baselineRecipe(inspection: Inspection, from = inspection.changes.original): Promise<Recipe> {
  const departures = (await departuresOf(inspection)).filter(({ kind }) => kind !== "tracked" && kind !== "package")
  const hasBuilt = !inspection.ctx.spec.plan.setUp && (await keepsBuiltFiles(inspection))
  return { departures, prepare: hasBuilt ? "build" : "set up", from }
}
