/** styles/theme.css has --series-0 and those after it. */
export const colourCount = 10;

export function seriesColour(index: number): string {
  return `var(--series-${index % colourCount})`;
}
