/** For what only a fault in Landfall itself can make false. The transaction or step around it then fails. */
export function assert(condition: boolean, message: string): asserts condition {
  if (!condition) throw new Error(`assertion failed: ${message}`);
}
