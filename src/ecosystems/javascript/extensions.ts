// The names of files that hold JavaScript or TypeScript.
export const SCRIPT = /\.[cm]?[jt]sx?$/
export const COMPONENT = /\.(vue|svelte|astro)$/
