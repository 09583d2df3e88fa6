const ENDLESS = [
  /\bnothing (?:is |remains )?(?:left |more |else |further )+(?:to|can be) (?:be )?(?:improve|optimi[sz]e|polish|refactor|simplif)\w*/i,
  /\b(?:cannot|can't|can not|could not) be (?:improved|optimi[sz]ed|made \w+er)\b/i,
  /\bno (?:more |further )?(?:room for improvement|improvements? (?:is |are )?(?:possible|left|remains?))/i,
  /\bas (?:\w+ ){1,2}as (?:possible|it can be)\b/i,
  /\b(?:best|fastest|smallest|cleanest) possible\b/i,
  /\b(?:is|are|be|it|them|absolutely) (?:perfect|flawless)(?![\w-])/i,
  /\bbug[- ]free\b|\b(?:no|zero) bugs\b|\b100% secure\b|\bunhackable\b/i,
  /\bkeep (?:on )?(?:improving|optimi[sz]ing|polishing)\b(?![^.]*\buntil\b)/i,
]

/** The words in a goal that set it no end. This knows common English phrases only; the drafting agent is asked too. */
export function endlessWords(goal: string): string | undefined {
  const line = goal.replace(/\s+/g, " ").replaceAll("’", "'")
  return ENDLESS.map((pattern) => pattern.exec(line)?.[0]).find(Boolean)
}
