// core/ is compiled without Node's types, so that it cannot read a clock or a file. The plan's types bring in the table
// of settings, which needs these two pure names besides the language's own.
type AbortSignal = unknown
declare const URL: { canParse(text: string): boolean }
